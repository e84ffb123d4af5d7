"""What a reader of the page sees first, and the caveats that each figure takes to every view."""

import json
from pathlib import Path

from playwright.sync_api import expect

from harness import api
from harness.present import words
from tests.publish.browser import cells, listed, only_chromium, open_tab
from tests.publish.gallery import TOWN, named_suite
from tests.publish.material import served_sweep
from tests.support.commands import (
    CASES,
    grade_answers,
    right_answers,
    write_lines,
    write_suite,
)
from tests.support.scores import printed, printed_json, scored_run, sums

RESULTS = Path(__file__).parents[2] / "results"


def test_it_opens_on_all_models_by_all_suites_and_a_figure_leads_to_its_run(visit, site):
    page = visit(site)
    expect(page.locator("#suites [aria-current=true]")).to_have_text("Overview")
    table = page.locator("#overview table")
    columns = table.locator("thead a").all_text_contents()
    assert set(columns) == {path.name for path in site.parent.glob("[rs]*s/*")}
    rows = {row[0].split()[0]: row[1:] for row in cells(table)}
    sums_at, tickets_at = columns.index("sums"), columns.index("tickets")
    found = api.open_run(site.parent / "runs/tickets/base-small").headline
    assert rows["small"][tickets_at] == f"{words.value(found)} {words.interval(found)}"
    assert (rows["small"][sums_at], rows["unfinished"][sums_at]) == ("", "no score")
    assert "large medium small" in " ".join(rows)  # those that met stay together
    assert {"Q8_0", "Q4_0"} <= {row[0] for row in cells(table)}
    assert rows["Best"][tickets_at] == "36.7%"
    expect(table.locator("tr", has_text="strong")).to_contain_text("1 attempt left out")
    expect(table.locator("tr", has_text="poor")).to_contain_text("stopped early")
    expect(table.locator("thead")).to_contain_text("perplexity per token, lower is better")
    table.locator("tr", has_text="small").get_by_role("link").last.click()
    expect(page.locator("#suites [aria-current=true]")).to_have_text("tickets short")
    expect(page.locator(".picked .name")).to_have_text("small")
    expect(page.locator(".picked")).to_be_in_viewport()
    expect(page.locator(".grid .run bdi")).to_have_text(["small"])
    page.go_back()
    expect(table).to_be_visible()


@only_chromium
def test_the_overview_gives_each_cards_answer_and_its_key_before_any_figure(visit, site):
    page = visit(site)
    advice, legend = page.locator("#advice .answer"), page.locator("#overview .reading")
    expect(legend).to_contain_text("A dotted line")
    tops = [each.bounding_box()["y"] for each in (advice.last, legend, page.locator("table").first)]
    assert tops == sorted(tops)
    said = advice.last.inner_text()
    advice.last.get_by_role("link").click()
    card = page.locator("section[id^=card]", has=page.locator("h2:focus"))
    assert said == f"{card.locator('h2').inner_text()}. {card.locator('.answer').inner_text()}"


@only_chromium
def test_a_short_text_has_its_perplexity_and_no_interval(harness, visit):
    [sweep] = RESULTS.glob("perplexity/sweep-*")
    scored_run("other", "01", name="m")
    api.publish([sweep / "F16", "other"], "site")
    found, page = api.open_run(sweep / "F16").headline, visit("site/index.html")
    expect(page.locator("#overview tr", has_text="F16").locator(".result")).to_have_text("34.321")
    open_tab(page, "perplexity")
    readme = Path("site/README.md").read_text("utf-8")
    assert "--cases" not in page.locator("#page").inner_text() + readme
    assert f"| tokens scored | {found.sizes['token']:,} |" in readme


@only_chromium
def test_one_manifest_opens_on_its_scores_and_attempts_count_from_the_first(harness, visit):
    for out, pattern in {"z": "0011", "y": "1111", "x": "0001"}.items():
        scored_run(out, pattern, name="m")
    page = visit(api.explore(["z", "x"], "page.html", open=False))
    expect(page.locator("#private")).to_contain_text("Not for sharing")
    expect(page.locator("#scores .name")).to_have_text(["m (attempt 1)", "m (attempt 3)"])
    named = named_suite("towns", CASES, TOWN | {"required": []})
    grade_answers(named, right_answers(), "elsewhere", name="m")
    harness("publish", "x", "y", "z", "elsewhere", "--name", "Mine=m", "-o", "site")
    page = visit("site/index.html")
    expect(page.locator("#private")).to_be_hidden()
    expect(page.locator("#overview td").first).to_contain_text("50.0%")  # and not its best
    expect(page.locator("#overview td").first).to_contain_text("3 attempts")
    open_tab(page, "sums")
    names = [f"Mine (attempt {number})" for number in (2, 1, 3)]
    expect(page.locator("#scores .name")).to_have_text(names)
    assert "| [Mine (attempt 1)](runs/sums/z) | 2/4 |" in Path("site/README.md").read_text("utf-8")
    harness("verify", "site")


@only_chromium
def test_wordings_count_from_the_first_that_was_run(harness, visit):
    wordings = ["Add.", "Sum it.", "Total?", "Reckon.", "Count."]
    for place, text in enumerate(wordings):
        grade_answers(write_suite("suite", instructions=text), right_answers(), f"runs/{9 - place}")
    page = visit(api.explore("runs", "page.html", open=False))
    names = [f"instructions {place}" for place in range(1, 6)]
    expect(page.locator("#suites small")).to_have_text(names)
    for name, text in zip(names, wordings, strict=True):
        open_tab(page, name)
        expect(page.locator("#method pre").first).to_have_text(text)


@only_chromium
def test_variants_keep_their_caveats_older_runs_and_the_verdict_of_compare(harness, visit):
    toml = "\n".join(f"[variants.v{n}]\nsettings = {{seed = {n}}}" for n in (1, 2, 3))
    cases = sums(40)
    suite = write_suite("suite", cases, toml=toml)

    def grade(out, variant, wrong):
        answers = right_answers(cases) | {case["id"]: "no" for case in cases[:wrong]}
        grade_answers(suite, answers, out, "--variant", variant, name="m")

    grade("runs/older", "v1", 20)
    write_suite("suite", cases, toml=toml.replace("seed = 1", "seed = 9"))
    for variant, wrong in {"base": 0, "v1": 6, "v2": 0, "v3": 0}.items():
        grade(f"runs/{variant}", variant, wrong)
    grade("runs/hidden", "v2", 30)
    assert printed_json("compare", "runs/base", "runs/v1")["verdict"] == "worse"
    shown = [f"runs/{name}" for name in ("older", "base", "v1", "v2", "v3")]
    page = visit(api.explore(shown, "page.html", open=False), tab="sums base")
    section = page.locator("#variants")
    [row] = cells(section.locator("table"))
    assert row[0] == "m produced elsewhere, settings unconfirmed"
    assert "-15, inconclusive" in row[2] and row[3].endswith("1 attempt left out")
    reason = "Tested alone, as `harness compare` does, m at v1 is worse."
    expect(section.locator(".lead")).to_contain_text(reason)
    assert reason in printed("report", *shown, "--details")
    expect(section.locator(".warning")).to_contain_text(["v1, seed 1, 50.0%", "scored 10/40"])


@only_chromium
def test_levels_that_share_a_rank_beside_a_verdict_say_why(visit, site):
    page = visit(site, tab="texts")
    expect(page.locator("#scores .notes").first).to_contain_text("still share the reference's rank")
    page = visit(site, tab="sums")
    expect(page.locator("#scores")).not_to_contain_text("reference")


def test_each_model_has_its_own_card_as_the_terminal_gives_it(visit, site):
    page = visit(site, tab="Model card")
    cards = page.locator("section[id^=card]")
    expect(cards).to_have_count(2)
    served, real = cards.filter(has_text="poor"), cards.filter(has_text="quiz")
    assert [row[0].split()[0] for row in cells(served.locator("table").first)] == [
        f"openai:{name}" for name in ("full", "fair", "poor")
    ]
    expect(served.locator("tbody tr", has_text="poor").first).to_contain_text("stopped early")
    expect(served.locator("tbody th").first).to_contain_text("unconfirmed: weights")
    report = api.sweep_report(sorted(site.parent.glob("sweeps/[qt]*/*")))
    expect(real.locator(".lead").first).to_contain_text(report.runs[0].info.identity.model)
    assert real.locator("pre").text_content() == report.markdown()
    assert real.locator(".answer").inner_text() in report.markdown().replace("\\", "")
    expect(real.locator(".losses svg:visible circle")).to_have_count(2)
    real.locator(".copy").click()
    expect(real.locator(".copy")).to_have_text("Copied")
    page.set_viewport_size({"width": 360, "height": 740})
    expect(real.locator("[data-wide] table")).to_have_count(0)
    expect(real.locator(".losses svg:visible")).to_have_attribute("width", "320")
    page.set_viewport_size({"width": 1280, "height": 800})
    real.get_by_role("link", name="quiz").click()
    expect(page.locator("#sweep-0 h2")).to_be_in_viewport()


@only_chromium
def test_a_card_names_the_attempt_that_was_left_out(harness, visit, tmp_path):
    levels = served_sweep(tmp_path)
    grade_answers("suite", right_answers(), "again", name="openai:small")
    page = visit(api.explore(levels, "page.html", open=False), tab="Model card")
    expect(page.locator("#card-0 tr", has_text="small").first).to_contain_text("attempt left out")
    for place in ("#card-0 .warning", "#card-0 pre"):
        expect(page.locator(place)).to_contain_text("scored 5/5")
    open_tab(page, "sums")
    expect(page.locator("#sweep-0 .row", has_text="small")).to_contain_text("attempt left out")


@only_chromium
def test_every_manifest_of_a_suite_shows_all_the_suspects_of_review(harness, visit):
    cases = sums(14)
    wrong = {case["id"]: case["expected"] | {"total": -n} for n, case in enumerate(cases, 1)}
    suite = write_suite("suite", cases)
    for seed, name in enumerate("ab"):
        grade_answers(suite, wrong, f"runs/{name}", "--set", f"seed={seed}", name=name)
    due = [each["case"] for each in printed_json("review", "runs")["suites"][0]["suspect"]]
    page = visit(api.explore("runs", "page.html", open=False))
    for tab in ("seed 0", "seed 1"):
        open_tab(page, tab)
        page.get_by_text("4 more suspect cases").click()
        expect(page.locator(".suspects a")).to_have_text(due)
        assert cells(page.locator(".suspects"))[-1] == [
            "c13 13 + 0",
            "total 13",
            "total -14",
            "2 of 2",
        ]
    page.get_by_role("link", name="Most models agree on another answer 14").click()
    expect(listed(page)).to_have_count(14)


@only_chromium
def test_a_correction_shows_which_version_is_current_what_changed_and_both_scores(harness, visit):
    mislabelled = [*CASES[:-1], CASES[-1] | {"expected": {"total": 9, "even": False}}]
    first = grade_answers(write_suite("suite", mislabelled), right_answers(), "runs/first")
    reason = "<b>Zero</b> is the sum."
    erratum = f'version = "2"\n[[errata]]\ncase = "c"\nreason = {json.dumps(reason)}'
    write_suite("suite", toml=erratum)
    harness("grade", "suite", "--responses", first, "--out", "runs/second")
    harness("publish", "runs", "-o", "site")
    page = visit("site/index.html")
    tabs = ["Overview", "sums version 2, current", "sums version 1, superseded"]
    expect(page.locator("#suites a")).to_have_text(tabs)
    expect(page.locator("#overview td").first).to_contain_text("after errata")
    for tab in tabs:
        open_tab(page, tab)
        section = page.locator("#versions-0")
        expect(section.locator(".lead")).to_contain_text("Version 2 is current.")
        scores, changes = map(cells, section.locator("table").all())
        name = "model produced elsewhere, settings unconfirmed"
        assert scores == [[name, "4/5 (80.0%)", "5/5 (100%) after errata"]]
        assert (changes[0][0], changes[0][-1]) == ("c", reason)
        expect(page.locator("#page")).not_to_contain_text("not frozen first")
    expect(page.locator(".chips .flag")).to_have_text("version 1, superseded")


@only_chromium
def test_the_labels_of_a_bundled_suite_are_explained(harness, visit):
    page = visit(api.explore(RESULTS / "field-normalization", "page.html", open=False))
    page.get_by_text("What these mean").click()
    expect(page.get_by_text("It gives no value where there is one.")).to_be_visible()
    expect(page.locator("#failures")).not_to_contain_text("rules.py")
    rules = "def assess(case, answer):\n    return {'labels': ['guess']}\n"
    rows = [{"case": case["id"], "text": json.dumps(case["expected"])} for case in CASES]
    api.grade(write_suite("own", rules=rules), write_lines("r.jsonl", rows), "m", out="run")
    page = visit(api.explore("run", "page.html", open=False))
    expect(page.locator("#failures")).to_contain_text("this suite's own rules.py")
