"""Each run stands by the case as it was asked it, and by the answer that it was graded against."""

from playwright.sync_api import expect

from tests.publish.browser import DESK, PHONE, listed, misfits, open_case, pick
from tests.publish.shelf import ERRATUM
from tests.support.scores import printed_json


def assert_flips_as_compare(page, *folders):
    for flip, cases in printed_json("compare", *folders)["flips"].items():
        page.locator(f"#{flip}").click()
        expect(listed(page)).to_have_text(cases)
    page.locator(f"#{flip}").click()


def assert_side_by_side_until_narrow(page, boxes):
    left, right = (box.bounding_box() for box in boxes.all())
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"]
    assert misfits(page) == []
    page.set_viewport_size(PHONE)
    upper, lower = (box.bounding_box() for box in boxes.all())
    assert upper["y"] + upper["height"] <= lower["y"]
    assert misfits(page) == []
    page.set_viewport_size(DESK)


def test_the_verdict_of_a_variant_with_other_inputs_opens_both_runs(visit, shelf):
    page = visit(shelf, tab="asked")
    page.locator("#variants a.count").click()
    expect(page.locator(".grid .run")).to_have_count(2)
    assert_flips_as_compare(page, *(shelf.parent / f"runs/asked-{v}" for v in ("base", "french")))
    expect(page.locator(".grid tbody .flag").first).to_have_text("asked in other words")
    page.get_by_role("searchbox").fill("double de 1")
    open_case(page, "q1")
    expect(page.locator(".version .input")).to_have_text(
        ["What is twice 1?", "Quel est le double de 1 ?"]
    )
    expect(page.locator(".version .raw")).to_have_text(['{"n": 2}', '{"n": 3}'])
    assert_side_by_side_until_narrow(page, page.locator(".raw"))
    page.evaluate("location.hash = location.hash.replace('case=q1', 'case=q5')")  # half of a pair
    expect(page.locator(".version .chosen .raw")).to_have_text(['{"n": 11}', '{"n": 10}'])
    assert_side_by_side_until_narrow(page, page.locator(".chosen .input"))


def test_runs_stand_by_the_answer_that_they_were_graded_against(visit, shelf):
    first, second = (shelf.parent / "runs" / name for name in ("first", "second"))
    manifest = printed_json("compare", first, second)["first"]["manifest"]
    page = visit(shelf, f"#suite={manifest.removeprefix('sha256:')[:12]}&case=h2")
    expect(page.locator(".input")).to_have_text("Half of 4?")
    told = f"Version 2 changed the expected answer.Erratum: {ERRATUM}"
    expect(page.locator(".erratum")).to_have_text(told)
    own, other = page.locator(".version").all()
    expect(own.locator(".expected")).to_have_text('{"n": 8}')
    expect(own.locator(".verdict b")).to_have_text(["correct", "wrong"])
    expect(other.locator(".expected")).to_have_text('{"n": 2}')
    expect(other.locator(".verdict b")).to_have_text(["correct"])
    expect(other.locator(".title")).to_contain_text("as case h3")
    expect(other.locator(".title")).to_contain_text("graded against another answer")
    assert_side_by_side_until_narrow(page, page.locator(".expected"))
    page.keyboard.press("ArrowLeft")
    expect(page.locator("dialog .raw")).to_have_text(['{"n": 1}'] * 3)
    expect(page.locator(".version, .erratum")).to_have_count(0)
    page.keyboard.press("Escape")
    pick(page, "Run", "careful")
    page.get_by_label("Compare with").select_option(index=3)
    flags = ["erratum in version 2", "expected answers differ"]
    expect(page.locator(".grid tbody .flag")).to_have_text(flags)
    assert_flips_as_compare(page, first, second)
    page.locator("#suites a:not([aria-current=true])", has_text="halves").click()
    expect(page.locator(".grid tbody tr:has(.flag) a")).to_have_text(["h1", "h3"])
    open_case(page, "h1")
    expect(page.locator(".erratum")).to_have_text("Version 2 added this case.It gives no erratum.")
    page.go_back()
    open_case(page, "h3")
    expect(page.locator(".erratum")).to_have_text(told)


def test_a_case_shows_its_options_and_its_link_keeps_the_picked_runs(visit, shelf):
    page = visit(shelf, tab="options")
    pick(page, "Run", "third")
    pick(page, "Compare with", "one")
    page.get_by_role("searchbox").fill("hammer")
    open_case(page, "nail")
    link = page.get_by_role("link", name="Link to this case").get_attribute("href")
    page = visit(shelf, link)
    options = page.get_by_role("list", name="Options").get_by_role("listitem")
    expect(options).to_have_text(["A. a saw", "B. <b>a hammer</b>", "C. مفك براغي"])
    expect(page.locator(".option")).to_have_text("B is <b>a hammer</b>")
    expect(page.locator(".answered[open] .name")).to_have_text(["third", "one"])
    assert_side_by_side_until_narrow(page, page.locator(".answered[open] .raw"))
    page.get_by_role("button", name="Next case").click()
    expect(page.locator(".input")).to_have_text("A. saw B. file")
    expect(options).to_have_count(0)
