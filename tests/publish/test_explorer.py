"""Finding cases in the explorer: filters, links, Back, reload and the keyboard."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from harness.publish import page as explorer
from tests.publish.browser import DESK, PHONE, listed, only_chromium, open_case, pick
from tests.publish.gallery import BIG, ODD_ID
from tests.support.scores import printed_json, scored_run

RESULTS = Path(__file__).parents[2] / "results"
ALL_SUMS = ["a1", "a2", "b1", "b2", "c", ODD_ID]


def test_filters_and_search_narrow_the_grid_and_survive_a_reload(visit, site):
    page = visit(site, tab="sums")
    pick(page, "Outcome", "not correct")
    expect(listed(page)).to_have_text(["a2", "b1", "c", ODD_ID])
    page.get_by_label("Runs disagree").check()
    expect(listed(page)).to_have_text(["b1", "c", ODD_ID])
    pick(page, "Family", "b")
    page.reload()
    expect(listed(page)).to_have_text(["b1"])
    expect(page.get_by_role("status")).to_have_text("1 of 6 cases")
    page.get_by_role("link", name="Clear filters").click()
    expect(page.get_by_role("searchbox")).to_be_focused()
    for words, found in {"+": ["a1", "a2", "c"], "```JSON": ["b1"], "nowhere": []}.items():
        page.get_by_role("searchbox").fill(words)
        expect(listed(page)).to_have_text(found)


def test_back_undoes_each_step_and_a_typed_word_is_one_step(visit, site):
    page = visit(site, tab="sums")
    for case in ("a1", "b1", "c"):
        open_case(page, case)
        page.keyboard.press("Escape")
        page.wait_for_function("() => !location.hash.includes('case=')")
    for case in ("c", "b1", "a1"):
        page.go_back()
        expect(page.locator("dialog h2")).to_have_text(case)
        expect(page.locator("dialog")).to_be_visible()
        page.go_back()
        expect(page.locator("dialog")).to_be_hidden()
    page.get_by_role("link", name="code_fence 1").click()
    expect(listed(page)).to_have_text(["b1"])
    page.get_by_role("searchbox").press_sequentially("nowhere")
    expect(listed(page)).to_have_count(0)
    page.go_back()
    expect(listed(page)).to_have_text(["b1"])
    page.go_back()
    expect(listed(page)).to_have_text(ALL_SUMS)
    expect(page.get_by_role("link", name="code_fence 1")).to_be_in_viewport()


def test_runs_that_all_fail_a_case_in_different_ways_disagree(harness, visit):
    scored_run("one", "1000")
    scored_run("other", "1020")
    harness("report", "one", "other", "--html", "page.html")
    page = visit("page.html")
    page.get_by_label("Runs disagree").check()
    expect(listed(page)).to_have_text(["c2"])


def test_a_truncated_answer_disagrees_with_a_wrong_one(harness, visit):
    harness("report", RESULTS / "ticket-conservation", "--html", "page.html")
    page = visit("page.html")
    both = page.locator(".grid tr:has(.truncated):has(.wrong) th a").all_text_contents()
    page.get_by_label("Runs disagree").check()
    assert both
    assert set(both) <= set(listed(page).all_text_contents())


def test_a_chosen_run_narrows_the_columns_the_search_and_the_disagreement(visit, site):
    page = visit(site, tab="tickets base")
    search = page.get_by_role("searchbox")
    search.fill("quokka")  # only in the thinking of `large`
    expect(listed(page)).to_have_count(30)
    pick(page, "Run", "medium")
    expect(page.locator(".grid .run bdi")).to_have_text(["medium"])
    expect(listed(page)).to_have_count(0)
    search.fill("")
    page.get_by_label("Runs disagree").check()
    expect(listed(page)).to_have_text(["t4", "t7"])
    pick(page, "Compare with", "small (base)")
    expect(listed(page)).to_have_text(["t1", "t4", "t5", "t7", "t8", "t11"])


def test_two_picked_runs_show_the_flips_that_compare_finds(visit, site):
    folders = [site.parent / f"runs/many/many-{n}" for n in (0, 3)]
    found = printed_json("compare", *folders)["flips"]
    page = visit(site, tab="many")
    pick(page, "Run", "a-model-with-a-long-name-0")
    pick(page, "Compare with", "a-model-with-a-long-name-3")
    expect(page.locator(".flips code")).to_have_text(
        "harness compare runs/many/many-0 runs/many/many-3"
    )
    for flip, cases in found.items():
        page.get_by_role("link", name=f"{flip.replace('_', ' ')} {len(cases)}").click()
        expect(page.locator(f"#{flip}")).to_be_focused()
        page.reload()
        expect(listed(page)).to_have_text(cases)
    page.go_back()
    expect(listed(page)).to_have_text(found["wrong_to_right"])


def test_with_repeats_answers_and_cases_are_told_apart(visit, site):
    page = visit(site, tab="many")
    expect(page.locator("#scores > .notes")).to_contain_text("constant answer gets 1/120")
    expect(page.locator("#scores .lead")).to_contain_text("Each case is answered 3 times")
    first = page.locator(".failure", has_text="name-0")
    first.get_by_role("link", name="28 wrong answers").click()
    expect(page.get_by_role("status")).to_have_text("14 of 120 cases, with 28 such answers")
    page.get_by_role("link", name="Clear filters").click()
    pick(page, "Run", "a-model-with-a-long-name-0")
    expect(page.locator(".grid tbody tr").nth(0).locator(".mark")).to_have_text(["✓1", "✕2"])
    expect(page.locator(".grid tbody tr").nth(8).locator(".mark")).to_have_text(["✓2", "⊘1"])
    page.go_back()
    open_case(page, "c0")
    assert page.locator("#content").evaluate("content => content.scrollHeight") < 1600
    expect(page.locator(".answered[open] .chosen .verdict small")).to_have_text(
        ["repeats 0, 1", "repeat 2"]
    )


@pytest.mark.parametrize("viewport", [DESK, PHONE], ids=["desk", "phone"])
def test_names_inputs_and_the_pager_stay_while_the_grid_scrolls(visit, site, viewport):
    page = visit(site, tab="many", viewport=viewport)
    box = page.locator("#cases .scroll")
    box.evaluate("box => { box.scrollIntoView(); box.scrollTo(1e5, 1e5) }")
    last = page.locator(".grid tbody tr").last
    for part in (page.locator(".grid thead th").last, listed(page).last, last.locator(".excerpt")):
        expect(part).to_be_in_viewport(ratio=0.9)
    expect(last.locator(".excerpt")).to_have_text("99 + 0")
    expect(listed(page).first).not_to_be_in_viewport()
    expect(page.locator("#cases .sideways")).to_be_hidden()
    onward = page.get_by_role("link", name="Next", exact=True)
    expect(onward).to_be_in_viewport(ratio=1)
    onward.click()
    expect(listed(page).first).to_have_text("c100")
    expect(listed(page).first).to_be_in_viewport()


def test_a_pair_opens_side_by_side_and_keeps_its_names_in_view(visit, site):
    page = visit(site, tab="sums", viewport=DESK | {"height": 500})
    open_case(page, "a2")
    inputs = page.locator("dialog .input")
    expect(inputs).to_have_text(["2 + 2", "2 + 3"])
    expect(inputs.locator("mark")).to_have_text(["2", "3"])
    left, right = (box.bounding_box() for box in inputs.all())
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"]
    expect(page.locator("dialog tbody tr").first.locator("code")).to_have_text(["total", "5", "6"])
    page.locator("#content").evaluate("content => content.scrollTo(0, 1e5)")
    expect(inputs.first).not_to_be_in_viewport()
    expect(page.locator(".names .half")).to_have_text(["a1", "a2this case"])
    expect(page.locator(".names")).to_be_in_viewport(ratio=1)


def test_a_case_link_opens_that_case_with_its_digits_intact(visit, site):
    page = visit(site, tab="sums")
    listed(page).last.click()
    other = visit(site, page.get_by_role("link", name="Link to this case").get_attribute("href"))
    expect(other.locator("dialog h2")).to_have_text(ODD_ID)
    expect(other.locator("dialog td")).to_have_text([str(BIG), str(BIG - 1)])


def test_a_link_into_an_unknown_manifest_opens_no_case_even_after_typing(visit, site):
    page = visit(site, "#suite=000000000000&case=c1&page=x&run=9&cell=[")
    expect(page.locator("#stale")).to_be_visible()
    page.get_by_role("searchbox").fill("c1")
    expect(page.locator("#stale")).to_be_hidden()
    expect(page.locator("dialog")).to_be_hidden()


@pytest.mark.parametrize(
    "keys", ["cell=[", "look=constructor", "flip=x&against=y", "at=<>&page=-4"]
)
def test_a_damaged_link_still_draws_the_page(visit, site, keys):
    expect(visit(site, f"#{keys}").get_by_role("status")).to_contain_text("of 200 cases")


def test_the_keyboard_alone_searches_opens_steps_and_closes(visit, site):
    page = visit(site, tab="many")
    page.reload()

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Enter")
    expect(page.get_by_role("searchbox")).to_be_focused()
    for _ in range(10):
        press("Tab")
        if page.locator("#case-0:focus").count():
            break
    press(*["ArrowDown"] * 98, "Enter")
    expect(page.locator("dialog h2")).to_have_text("c98")
    press("Shift+Tab", "Shift+Tab", "Enter", "Enter")
    expect(page.get_by_role("button", name="Next case")).to_be_focused()
    press("ArrowRight")
    expect(page.locator("dialog h2")).to_have_text("c101")
    press("Escape")
    expect(listed(page).get_by_text("c101")).to_be_focused()
    expect(page.get_by_role("status")).to_contain_text("page 2 of 2")


def test_the_theme_follows_the_system_until_it_is_chosen_and_is_then_kept(visit, site):
    colours = {True: "rgb(16, 18, 22)", False: "rgb(245, 245, 242)"}
    page = visit(site)
    dark = page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
    assert dark == (page.context.browser.browser_type.name == "firefox")
    expect(page.locator("html")).to_have_css("background-color", colours[dark])
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", colours[not dark])


@only_chromium  # Firefox does not tell a page's processor time
def test_10000_cases_by_8_runs_stay_responsive(visit, site, tmp_path):
    evidence, wording = (
        explorer.embedded_in(site.read_text("utf-8"), name) for name in ("evidence", "wording")
    )
    both = zip(evidence["groups"], wording["groups"], strict=True)
    [(group, words)] = ((group, words) for group, words in both if group["suite"] == "many")
    places = [n % 120 for n in range(10_000)]
    cases = [
        group["cases"][at] | {"id": f"c{n}", "pair": f"p{n // 2}"} for n, at in enumerate(places)
    ]
    runs = [run | {"answers": [run["answers"][at][:1] for at in places]} for run in group["runs"]]
    large = {"groups": [group | {"cases": cases, "runs": runs}], "variants": []}
    wording["groups"] = [words]
    marks = wording["marks"][evidence["groups"].index(group)]
    wording["marks"] = [[marks[at] for at in places]]
    (tmp_path / "large.html").write_text(explorer.render_page("large", large, wording), "utf-8")
    page = visit(tmp_path / "large.html")
    assert page.locator("*").count() < 5000
    # The page's own processor time, which a busy machine does not stretch.
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def seconds():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    steps = [
        lambda: page.get_by_role("link", name="Next", exact=True).click(),
        lambda: page.get_by_label("Runs disagree").check(),
        lambda: page.get_by_role("searchbox").fill("nowhere"),
        lambda: page.get_by_role("searchbox").fill("c9990"),
        lambda: pick(page, "Compare with", "a-model-with-a-long-name-0"),
        page.go_back,
        lambda: open_case(page, "c9990"),
    ]
    for step in steps:
        before = seconds()
        step()
        assert seconds() - before < 1
    expect(page.locator("dialog h2")).to_have_text("c9990")
