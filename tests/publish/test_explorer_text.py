"""Text and figures in the explorer read as they were written."""

import pytest
from playwright.sync_api import expect

from tests.publish.browser import open_case
from tests.publish.gallery import MARKUP
from tests.support.scores import printed, scored_run

# The left edge of where each of some words is drawn.
LEFT_EDGES = """(element, words) => words.map((word) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (!walker.nextNode().data.includes(word));
  const range = new Range(), at = walker.currentNode.data.indexOf(word);
  range.setStart(walker.currentNode, at);
  range.setEnd(walker.currentNode, at + word.length);
  return range.getBoundingClientRect().left;
})"""
IN_ORDER = {"arabic": ["سافرت", "London", "الصيف", "."], "hebrew": ["טסתי", "Paris", "בקיץ", "."]}


def assert_right_to_left(locator, language):
    edges = locator.evaluate(LEFT_EDGES, IN_ORDER[language])
    assert edges == sorted(edges, reverse=True)


@pytest.mark.parametrize(
    ("case", "language"), [("arabic", "arabic"), ("hebrew", "hebrew"), ("object", "arabic")]
)
def test_right_to_left_text_reads_from_the_right_also_inside_json(visit, site, case, language):
    page = visit(site, tab="towns")
    assert_right_to_left(page.locator(".grid tr", has_text=case).locator(".snippet"), language)
    open_case(page, case)
    assert_right_to_left(page.locator(".input"), language)
    assert_right_to_left(page.locator(".expected"), "hebrew")
    assert_right_to_left(page.locator(".raw"), "arabic")
    assert_right_to_left(page.locator(".fields td").first, "hebrew")
    assert_right_to_left(page.locator(".fields td").last, "arabic")


def test_answers_that_look_right_show_what_differs(visit, site):
    page = visit(site, tab="towns")
    for case, sides in {
        "blanks": [[], ["space"]],
        "no-break": [["space"], ["U+00A0"]],
        "zero-width": [[], ["U+200B"]],
        "wide": [["U+0061"], ["U+FF41"]],
        "cyrillic": [["U+0061"], ["U+0430"]],
        "箱-75": [[], []],
    }.items():
        open_case(page, case)
        for cell, spelled in zip(page.locator(".fields td").all(), sides, strict=True):
            expect(cell.locator(".spelled")).to_have_text(spelled)
        page.go_back()


def test_in_a_japanese_pair_only_the_number_is_marked(visit, site):
    page = visit(site, tab="towns")
    expect(page.locator(".grid mark")).to_have_text(["50", "75"])
    open_case(page, "箱-50")
    expect(page.locator(".input mark")).to_have_text(["50", "75"])


def test_markup_in_responses_and_names_is_shown_as_text(visit, site):
    page = visit(site, tab="sums")
    open_case(page, "c")
    assert page.locator("dialog .raw").last.text_content() == MARKUP + "\\u202e"
    expect(page.locator("#scores .name").nth(1)).to_have_text("<u>weak</u>")
    expect(page.locator("img, u, .grid i, option b")).to_have_count(0)
    expect(page.locator("script")).to_have_count(3)


def test_a_score_on_a_tie_is_the_same_figure_as_in_the_terminal(harness, visit):
    scored_run("run", "1" * 361 + "0" * 39)  # 90.25%
    assert "90.2%" in printed("report", "run", "--html", "page.html")
    expect(visit("page.html").locator(".figure b")).to_have_text("90.2%")
