"""The explorer shows a case's tools and a server's calls, and tells the checks apart."""

from playwright.sync_api import expect

from harness import api
from tests.publish.browser import cells, open_case
from tests.support.calls import TIMER, call, write_calls
from tests.support.commands import write_lines


def test_a_wrong_argument_is_shown_beside_its_call_and_the_tools(harness, visit):
    rows = [
        {"case": "one", "tool_calls": [call("timer", minutes=6)]},
        {"case": "two", "tool_calls": [TIMER]},
        {"case": "none", "text": "Hello."},
    ]
    api.grade(write_calls("s"), write_lines("r.jsonl", rows), "m", out="run")
    harness("report", "run", "--html", "page.html")
    page = visit("page.html")
    for check in ("shape", "tool", "arguments"):
        expect(page.locator("#checks")).to_contain_text(check)
    open_case(page, "one")
    detail = page.locator("#detail")
    expect(detail.locator("pre.raw")).to_have_text('timer({"minutes": 6})')
    expect(detail.get_by_text("Failed checks")).to_have_text("Failed checks: arguments")
    assert cells(detail.locator("table.fields")) == [["timer.minutes", "5", "6"]]
    detail.get_by_text("2 tools").click()
    expect(detail.get_by_text('"sky.look"')).to_be_visible()
