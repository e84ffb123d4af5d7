"""The explorer in a real Chromium, from file://. Any request or console error fails a test."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.publish.material import served_sweep
from tests.support.commands import CASES, grade_answers, invoke, right_answers, write_suite
from tests.support.runtimes import missing
from tests.support.scores import scored_run, sums

MARKUP = '</script><!--<script>alert(1)</script><img src="x.png" onerror="alert(1)">&amp; $script'
ODD_ID = "<i>a&b=#%2F 😀</i>"
BIG = 2**53 + 1
FAMILIES = [case | {"family": case["id"][0]} for case in CASES] + [
    {"id": ODD_ID, "family": "<b>", "input": MARKUP, "expected": {"total": BIG, "even": False}}
]
WEAK = right_answers(FAMILIES) | {
    "a2": {"total": 6, "even": False},
    "b1": '```json\n{"total": 1, "even": false}\n```',
    "c": MARKUP + "\u202e",
    ODD_ID: {"total": BIG - 1, "even": False},
}


@pytest.fixture(scope="module")
def browser():
    # For this module only: Playwright keeps an event loop running, which other tests would meet.
    program = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if program is None:
        missing("Chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    pages, faults = [], []

    def visit(path, fragment="", **options):
        address = Path(path).resolve().as_uri()
        page = browser.new_page(offline=True, **options)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda r: r.url.startswith(address) or faults.append(r.url))
        page.goto(address + fragment)
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    suite, runs = write_suite(folder / "suite", FAMILIES), folder / "runs"
    strong = right_answers(FAMILIES) | {"a2": WEAK["a2"]}
    grade_answers(suite, strong, runs / "strong", name="strong")
    grade_answers(suite, WEAK, runs / "weak", name="<u>weak</u>")
    grade_answers(suite, {"c": "0"}, runs / "stopped", name="stopped", status=3)
    part = {key: WEAK[key] for key in ("a1", "a2")}
    grade_answers(suite, part, runs / "part", "--limit", "2", name="part")
    grade_answers(suite, WEAK, runs / "earlier", name="strong")
    chosen = [runs / name for name in ("strong", "weak", "stopped", "part")]
    invoke("publish", *chosen, "--allow-incomplete", "-o", folder / "site")
    return folder / "site" / "index.html"


def listed(page):
    return page.locator(".grid tbody th a")


def test_scores_come_with_intervals_and_caveats(visit, site):
    page = visit(site)
    scores = page.locator("#scores")
    expect(scores.locator(".figure b")).to_have_text(["83.3%", "33.3%"])
    expect(scores.get_by_role("img").first).to_have_attribute("aria-label", spoken_score(site))
    expect(scores.locator("h3")).to_have_text(["Tier 1", "No score"])
    expect(scores.locator(".flag").first).to_contain_text("produced elsewhere")
    expect(scores.locator(".absent")).to_contain_text("Unavailable: answered 1 of 6 cases")
    expect(scores.locator(".warning")).to_contain_text("another attempt by strong")
    expect(scores.locator(".name")).to_have_text(["strong", "<u>weak</u>", "stopped"])
    page.get_by_role("link", name="subset").click()
    expect(page.locator(".chips .flag")).to_have_text("a subset: 2 of 6 cases")
    expect(page.locator("#scores .name")).to_have_text(["part"])


def spoken_score(site):
    summary = json.loads((site.parent / "runs/sums/strong/summary.json").read_bytes())
    return "83.3%, 95% interval {:.1%} to {:.1%}".format(*summary["score"]["interval"])


def test_filters_and_search_narrow_the_grid_and_survive_a_reload(visit, site):
    page = visit(site)
    page.get_by_label("Outcome", exact=True).select_option("failed")
    expect(listed(page)).to_have_text(["a2", "b1", "c", ODD_ID])
    page.get_by_label("Runs disagree").check()
    expect(listed(page)).to_have_text(["b1", "c", ODD_ID])
    page.get_by_label("Family").select_option("b")
    page.reload()
    expect(listed(page)).to_have_text(["b1"])
    expect(page.get_by_role("status")).to_have_text("1 of 6 cases")
    page.get_by_role("button", name="Clear filters").click()
    for words, found in {"+": ["a1", "a2", "c"], "```JSON": ["b1"], "nowhere": []}.items():
        page.get_by_label("Search").fill(words)
        expect(listed(page)).to_have_text(found)


def test_a_kind_of_failure_leads_to_its_cases(visit, site):
    page = visit(site)
    page.get_by_role("button", name="code_fence 1").click()
    expect(listed(page)).to_have_text(["b1"])
    page.get_by_role("button", name="1 wrong").click()
    expect(listed(page)).to_have_text(["a2"])


def test_a_pair_opens_side_by_side_with_the_change_and_the_field_difference(visit, site):
    page = visit(site)
    listed(page).get_by_text("a2").click()
    inputs = page.locator("dialog .input")
    expect(inputs).to_have_text(["2 + 2", "2 + 3"])
    expect(inputs.locator("mark")).to_have_text(["2", "3"])
    left, right = (box.bounding_box() for box in inputs.all())
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"]
    expect(page.locator("dialog tbody tr").first.locator("code")).to_have_text(["total", "5", "6"])
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()


def test_a_case_link_opens_that_case_with_its_digits_intact(visit, site):
    page = visit(site)
    listed(page).last.click()
    link = page.get_by_role("link", name="Link to this case").get_attribute("href")
    other = visit(site, link)
    expect(other.locator("dialog h2")).to_have_text(ODD_ID)
    expect(other.locator("dialog td")).to_have_text([str(BIG), str(BIG - 1)])


def test_a_link_into_another_manifest_opens_no_case(visit, site):
    page = visit(site, "#suite=000000000000&case=a1&page=x&run=9")
    expect(page.locator("#stale")).to_be_visible()
    expect(page.locator("dialog")).to_be_hidden()


def test_markup_in_responses_and_names_is_shown_as_text(visit, site):
    page = visit(site, "#case=c")
    assert page.locator("dialog .raw").last.text_content() == MARKUP + "\\u202e"
    expect(page.locator("#scores .name").nth(1)).to_have_text("<u>weak</u>")
    expect(page.locator("img, u, .grid i, option b")).to_have_count(0)
    expect(page.locator("script")).to_have_count(3)


def test_the_keyboard_opens_steps_through_and_closes_cases(visit, site):
    page = visit(site)
    page.get_by_label("Runs disagree").focus()
    for key in ("Space", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("dialog h2")).to_have_text("b1")
    page.keyboard.press("ArrowRight")
    expect(page.locator("dialog h2")).to_have_text("c")
    page.keyboard.press("Escape")
    expect(listed(page).nth(1)).to_be_focused()
    assert "case=" not in page.url


def test_it_fits_a_phone_and_follows_the_colour_scheme(visit, site):
    page = visit(site, viewport={"width": 360, "height": 740}, color_scheme="dark")
    root = page.locator("html")
    assert root.evaluate("root => root.scrollWidth") == 360
    expect(root).to_have_css("background-color", "rgb(16, 18, 22)")
    page.get_by_label("Switch between light and dark").click()
    expect(root).to_have_css("background-color", "rgb(245, 245, 242)")
    listed(page).last.click()
    assert page.locator(".content").evaluate("content => content.scrollWidth") == 360


def test_report_html_shows_unpublished_runs_and_sweeps(harness, visit, tmp_path):
    harness("report", served_sweep(tmp_path), "--html", "page.html")
    page = visit("page.html")
    expect(page.locator("#sweep-0 .lead")).to_contain_text("too small to tell for openai:small")
    expect(page.locator("#sweep-0 .figure b")).to_have_text(["100%", "0%"])
    expect(page.locator("#scores .flag").first).to_contain_text("unconfirmed: weights")
    expect(page.locator("#method")).to_contain_text("Not a published bundle")


def test_repeats_show_how_often_a_case_passed_and_tiers_separate(harness, visit):
    scored_run("good", "1" * 12, "1" * 11 + "0")
    scored_run("poor", "0" * 12, "0" * 12)
    harness("report", "good", "poor", "--html", "page.html")
    page = visit("page.html")
    expect(page.locator("#scores h3")).to_have_text(["Tier 1", "Tier 2"])
    expect(page.locator(".grid tr").last.locator(".mark")).to_have_text(["1/2", "0/2"])


def test_5000_records_draw_one_page_at_a_time_and_all_can_be_reached(harness, visit):
    cases = sums(2500, paired=True)
    for name, pattern in (("a", "1" * 2500), ("b", "1" * 2499 + "0")):
        scored_run(name, pattern, cases=cases)
    harness("publish", "a", "b", "-o", "site")
    page = visit("site/index.html")
    assert page.locator("*").count() < 2000
    page.get_by_role("button", name="Next", exact=True).click()
    expect(listed(page).first).to_have_text("c100")
    page.get_by_label("Runs disagree").check()
    listed(page).click()
    expect(page.locator("dialog h2")).to_have_text("c2499")
