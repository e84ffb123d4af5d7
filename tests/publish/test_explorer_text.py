"""Text and figures in the explorer read as they were written."""

from playwright.sync_api import expect

from tests.publish.browser import DESK, PHONE, misfits, open_case
from tests.publish.gallery import MARKUP
from tests.publish.shelf import DIRECTIONS, FRUIT, TOWNS
from tests.support.scores import printed, scored_run

# Where each of some words is first drawn.
PLACES = """(element, words) => words.map((word) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (!walker.nextNode().data.includes(word));
  const range = new Range(), at = walker.currentNode.data.indexOf(word);
  range.setStart(walker.currentNode, at);
  range.setEnd(walker.currentNode, at + word.length);
  return range.getBoundingClientRect().toJSON();
})"""
ARABIC, HEBREW = ["سافرت", "London", "الصيف", "."], ["טסתי", "Paris", "בקיץ", "."]


def assert_from_the_left(locator, words):
    edges = [place["left"] for place in locator.evaluate(PLACES, words)]
    assert edges == sorted(edges), words


def assert_from_the_right(locator, words):
    assert_from_the_left(locator, words[::-1])


def test_right_to_left_text_reads_from_the_right_also_inside_json(visit, site):
    page = visit(site, tab="towns")
    for case, words in {"arabic": ARABIC, "hebrew": HEBREW, "object": ARABIC}.items():
        assert_from_the_right(page.locator(".grid tr", has_text=case).locator(".snippet"), words)
        open_case(page, case)
        assert_from_the_right(page.locator(".input"), words)
        assert_from_the_right(page.locator(".expected"), HEBREW)
        assert_from_the_right(page.locator(".raw"), ARABIC)
        assert_from_the_right(page.locator(".fields td").first, HEBREW)
        assert_from_the_right(page.locator(".fields td").last, ARABIC)
        page.go_back()


def test_structure_runs_from_the_left_and_each_text_its_own_way(visit, shelf):
    page = visit(shelf, tab="directions")
    asked, raw, numbers = page.locator(".input"), page.locator(".raw"), ["11", "22", "33"]
    assert_from_the_left(page.locator(".snippet div").first, ["سلة", *FRUIT, "أسعار", *numbers])
    open_case(page, "lists")
    assert_from_the_left(raw, ["{", "ערים", *TOWNS, *numbers, "}"])
    assert_from_the_left(page.locator(".expected"), TOWNS[::-1])
    assert_from_the_left(page.locator(".fields tbody th").first, ["ערים", "[", "0", "]"])
    assert_from_the_left(asked, ["{", "سلة", FRUIT[0]])  # each is indented further
    page.keyboard.press("ArrowRight")
    assert_from_the_right(asked, ["رتّب", *numbers[::-1], "الفواكه", "."])
    assert_from_the_right(raw, ["هذه", "المطلوبة", ":"])
    assert_from_the_left(raw, ["{", "items", FRUIT[0]])
    assert_from_the_left(raw, ["Hope", "!"])
    assert raw.text_content() == DIRECTIONS["fenced"][1]
    page.keyboard.press("ArrowRight")
    assert_from_the_right(asked, ["London", "היא", "מאוד", "."])
    assert_from_the_left(asked, ["Translate", "החברים", "בוקר"])
    assert_from_the_right(raw, ["הערים", *TOWNS[::-1], "בסדר"])
    page.keyboard.press("ArrowRight")
    assert_from_the_left(raw, ["items", *FRUIT[:2]])  # it breaks off


def test_the_grid_shows_the_start_of_a_long_text_that_runs_from_the_right(visit, shelf):
    page = visit(shelf, tab="directions")
    excerpt = page.locator(".excerpt").last
    for viewport in (DESK, PHONE):
        page.set_viewport_size(viewport)
        [start] = excerpt.evaluate(PLACES, ["وصلت"])
        box = excerpt.evaluate("box => box.getBoundingClientRect().toJSON()")
        assert box["left"] <= start["left"] < start["right"] <= box["right"] + 1
        assert box["top"] < (start["top"] + start["bottom"]) / 2 < box["bottom"]
    open_case(page, "long")
    assert misfits(page) == []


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
