"""The search finds a word however it is spelled, shows where, and is undone a step at a time."""

import json

from playwright.sync_api import expect

from tests.publish.browser import listed, open_case, pick
from tests.publish.shelf import SPELLINGS

BOOKS = ["plain", "vowels", "stretched", "escaped", "both", "nested"]


def test_a_word_is_found_through_escapes_marks_and_case(visit, shelf):
    page = visit(shelf, tab="spellings")
    for words, found, marked in [
        ("كتاب", BOOKS, ["كتاب", "كِتَابٌ", "كتـــاب", "كتاب", "كِتَابُ", "كتاب"]),
        ("كِتاب جديد", BOOKS[:4], None),
        ("שלום", ["pointed"], ["שָׁלוֹם"]),
        ('תנ"ך', ["pointed"], ['תנ"ך']),
        ("cafe strasse 😀", ["accents"], ["CAFÉ", "Straße", "😀"]),
        ("new times", ["path"], ["new", "times"]),
        ("\\u0643", ["escaped", "both", "nested"], None),
        ("0643", [], []),
        ("कल", [], []),  # another word: here the vowel is a letter
        ("thing 3", ["escaped"], ["thing", "3"]),
    ]:
        page.get_by_role("searchbox").fill(words)
        expect(listed(page)).to_have_text(found)
        if marked:
            expect(page.locator(".grid .hit")).to_have_text(marked)


def test_an_open_case_shows_its_hits_and_keeps_the_raw_text(visit, shelf):
    page = visit(shelf, tab="spellings")
    page.get_by_role("searchbox").fill("كتاب")
    open_case(page, "both")
    assert page.locator(".raw").text_content() == SPELLINGS["both"]
    expect(page.locator(".raw .hit")).to_have_text(json.dumps("كِتَابُ").strip('"'))
    expect(page.locator(".legible .hit")).to_have_text("كِتَابُ")
    page.go_back()
    page.get_by_role("searchbox").fill("quokka")
    expect(page.locator(".found small")).to_have_text("thinking")
    open_case(page, "hindi")
    expect(page.locator(".thinking .hit")).to_be_in_viewport()


def test_back_undoes_one_edit_of_a_search(visit, shelf):
    page = visit(shelf, tab="spellings")
    page.evaluate("Date.now = () => window.clock ?? 0")  # a busy machine makes no pause
    search = page.get_by_role("searchbox")
    search.press_sequentially("thing")
    page.evaluate("window.clock = 5000")
    search.press_sequentially(" 12")
    search.press("Backspace")
    search.press("Backspace")
    search.press_sequentially("3")
    search.fill("said")
    pick(page, "Outcome", "wrong")
    search.press("End")
    search.press_sequentially(" un")
    expect(listed(page)).to_have_text(["accents"])
    for words, outcome in [
        ("said", "wrong"),
        ("said", ""),
        ("thing 3", ""),
        ("thing 12", ""),
        ("thing", ""),
        ("", ""),
    ]:
        page.go_back()
        expect(search).to_have_value(words)
        expect(page.get_by_label("Outcome")).to_have_value(outcome)
    page.go_forward()
    search.press("End")
    search.press("s")
    page.go_back()
    expect(search).to_have_value("thing")
