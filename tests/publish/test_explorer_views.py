"""Each view of the explorer shows what the runs and sweeps stored."""

import json
import math
from math import exp
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from playwright.sync_api import expect

from harness import api
from harness.present import words
from tests.publish.browser import cells, listed, open_case, pick
from tests.publish.material import FIRST_RELEASE, served_sweep
from tests.support.commands import grade_answers, read_json, read_lines, right_answers, write_suite
from tests.support.scores import scored_run


def stored(site, pattern):
    """The bundle's folders of that name, in the order of their names."""
    return sorted(site.parent.glob(pattern))


def test_scores_come_with_intervals_and_caveats(visit, site):
    page = visit(site, tab="sums")
    scores = page.locator("#scores")
    expect(scores.locator(".figure b")).to_have_text(["83.3%", "33.3%"])
    ends = read_json(site.parent / "runs/sums/strong/summary.json")["score"]["interval"]
    spoken = "83.3%, 95% interval {:.1%} to {:.1%}".format(*ends)
    expect(scores.get_by_role("img").first).to_have_attribute("aria-label", spoken)
    expect(scores.locator("h3")).to_have_text(["Rank 1", "No score"])
    expect(scores.locator(".flag").first).to_contain_text("produced elsewhere")
    expect(scores.locator(".warning")).to_contain_text("another attempt by strong")
    expect(scores.locator(".name")).to_have_text(["strong", "<u>weak</u>", "unfinished"])
    expect(scores.locator(".why")).to_contain_text("1 of 6 planned cases answered")
    expect(scores.get_by_text("case a1")).to_be_hidden()


def test_a_subset_is_never_shown_as_the_whole_suite(visit, site):
    page = visit(site, tab="sums subset of 2 cases")
    expect(page.locator(".chips .flag")).to_have_text("a subset: 2 of 6 cases")
    expect(page.locator("#scores h2")).to_have_text("Scores on a subset")
    expect(page.locator("#scores .name")).to_have_text(["part"])


def test_runs_that_can_be_told_apart_have_different_ranks(harness, visit):
    harness(
        "report", scored_run("good", "1" * 12), scored_run("poor", "0" * 12), "--html", "p.html"
    )
    expect(visit("p.html").locator("#scores h3")).to_have_text(["Rank 1", "Rank 2"])


def test_labels_and_constant_baselines_are_explained(visit, site):
    page = visit(site, tab="sums")
    page.get_by_text("What these mean").click()
    expect(page.get_by_text("The JSON is inside a code fence.")).to_be_visible()
    expect(page.locator("#checks .lead")).to_contain_text("best single value")
    assert ["even", "6/6", "4/6", "3/6"] in cells(page.locator("#checks table"))


def test_tabs_name_what_differs_between_manifests(harness, visit, site):
    tabs = visit(site).locator("#suites a", has_text="tickets")
    expect(tabs).to_have_text(["tickets base", "tickets cold", "tickets short"])
    grade_answers(write_suite("suite"), right_answers(), "runs/a")
    grade_answers("suite", right_answers(), "runs/b", "--set", "seed=7")
    grade_answers(write_suite("suite", instructions="Add."), right_answers(), "runs/c")
    harness("report", "runs", "--html", "page.html")
    notes = visit("page.html").locator("#suites small").all_text_contents()
    assert sorted(note.split(",")[0] for note in notes) == ["seed 42", "seed 42", "seed 7"]
    assert {note.split(", ")[1] for note in notes} == {"instructions 1", "instructions 2"}


def test_variants_stand_side_by_side_and_a_verdict_opens_both_runs(visit, site):
    page = visit(site, tab="tickets cold")
    (row,) = (row for row in cells(page.locator("#variants table")) if row[0].startswith("large"))
    assert row[1] == "96.7% 29/30"
    assert row[3].startswith("36.7% 11/30 -60, worse")
    page.get_by_role("link", name="-60, worse").click()
    page.get_by_role("link", name="Right to wrong 18").click()
    page.reload()
    expect(page.locator(".grid .run bdi")).to_have_text(["large (base)", "large (short)"])
    open_case(page, "t12")
    expect(page.locator(".answered[open] .raw")).to_have_text(
        ['{"team": "billing"}', '{"team": "login"}']
    )
    for _ in range(3):
        page.go_back()
    expect(page.locator("#suites [aria-current=true]")).to_have_text("tickets cold")


def test_thinking_is_folded_above_the_answer(visit, site):
    page = visit(site, tab="tickets base")
    open_case(page, "t2")
    page.get_by_text("Thinking, 29 characters").first.click()
    expect(page.locator(".thinking").first).to_have_text("Pondering ticket 2: a quokka?")
    expect(page.locator(".thinking").first).to_be_visible()


def test_the_confusion_matrix_follows_the_address_and_its_cells_open_their_cases(visit, site):
    page = visit(site, tab="tickets base")
    pick(page, "Run of the matrix", "small")
    page.reload()
    assert cells(page.locator(".matrix")) == [
        ["billing", "9", "", "", "", "100%", "69.2%"],
        ["login", "1", "9", "", "1", "81.8%", "100%"],
        ["shipping", "3", "", "7", "", "70.0%", "100%"],
    ]
    page.get_by_role("link", name="3 answers: expected shipping, answered billing").click()
    expect(listed(page)).to_have_text(["t5", "t8", "t11"])
    expect(page.get_by_role("status")).to_contain_text("team should be “shipping” and is “billing”")
    page.get_by_role("link", name="expected login, answered no label").click()
    expect(listed(page)).to_have_text(["t1"])
    page.go_back()
    expect(listed(page)).to_have_text(["t5", "t8", "t11"])


def test_many_labels_are_listed_with_what_they_are_mistaken_for(harness, visit):
    labels = [f"l{n}" for n in range(35)]
    cases = [{"id": label, "input": f"{n}?", "expected": label} for n, label in enumerate(labels)]
    suite = write_suite("suite", cases, {"enum": labels})
    answers = {label: json.dumps(label) for label in labels} | {"l3": '"l4"'}
    harness("report", grade_answers(suite, answers, "run"), "--html", "page.html")
    page = visit("page.html")
    assert ["l3", "", "0%", "–", "l4 1"] in cells(page.locator(".matrix"))
    page.get_by_role("link", name="expected l3, answered l4").click()
    expect(listed(page)).to_have_text(["l3"])


def test_suspect_cases_are_shown_with_the_answer_that_models_agree_on(visit, site):
    page = visit(site, tab="tickets base")
    assert cells(page.locator(".suspects")) == [
        ["t0 Ticket 0 is about billing.", 'team "login"', 'team "billing"', "3 of 3"]
    ]
    expect(page.locator("#review .lead")).to_contain_text("hints, not proof")
    page.get_by_role("link", name="Every model fails 1").click()
    expect(listed(page)).to_have_text(["t0"])
    page.locator(".suspects a").click()
    expect(page.locator("dialog h2")).to_have_text("t0")


def test_each_choice_has_its_probability(visit, site):
    page = visit(site, tab="quiz")
    (folder,) = stored(site, "sweeps/quiz/*/*Q8_0*")
    scored = next(r for r in read_lines(folder / "records.jsonl") if r["case"] == "q0")
    open_case(page, "q0")
    expect(page.locator(".expected")).to_have_text("Paris")
    rows = cells(page.locator(".answered", has_text="Q8_0").locator(".choices"))
    assert [row[0] for row in rows] == ["Paris chosen expected", "a banana", "Rome"]
    assert [row[2].split()[0] for row in rows] == [
        f"{choice['logprob']:.3f}" for choice in scored["generation"]["choices"]
    ]
    odds = [math.exp(choice["logprob"]) for choice in scored["generation"]["choices"]]
    assert [row[1] for row in rows[:2]] == [words.percent(odds[0] / sum(odds)), "under 0.1%"]
    page.get_by_text("1 worked example before it").click()
    expect(page.get_by_text("→ green")).to_be_visible()


def test_a_perplexity_run_shows_its_figures_and_no_score(visit, site):
    page = visit(site, tab="texts")
    (folder,) = stored(site, "sweeps/texts/*/*Q8_0*")
    found = api.open_run(folder).headline
    (row,) = (row for row in cells(page.locator("#scores table")) if "Q8_0" in row[0])
    assert row[2] == f"{words.value(found)} {words.interval(found)}"
    expect(page.locator("#failures, .plot, .mark")).to_have_count(0)
    measures = api.open_run(folder).graded["x0"][0].measures
    own = words.precise(exp(-measures["logprob"] / measures["tokens"]))
    assert own in page.locator("tr:has(#case-0) .result").all_inner_texts()
    open_case(page, "x0")
    expect(page.locator(".response").first).to_contain_text("logprob")


def test_a_sweep_names_its_model_and_gives_sizes_changes_and_cases_needed(visit, site):
    page = visit(site, tab="quiz")
    (folder,) = stored(site, "sweeps/quiz/*")
    reference, level = read_json(folder / "sweep.json")["levels"]
    change, card = level["comparison"], page.locator("#sweep-0")
    expect(card.locator(".lead")).to_contain_text(reference["model"])
    assert cells(card.locator("table").first)[0][1:5] == [
        "not yet known",
        words.points(change["difference"], "+"),
        " to ".join(words.points(end, "+") for end in change["interval"]),
        f"{change['cases_needed']:,}",
    ]
    size = f"{level['bytes'] / 1e6:.1f} MB"
    expect(card.get_by_text(size).locator("visible=true")).to_have_count(3)
    expect(card.locator(".losses svg:visible circle")).to_have_count(2)
    assert size in (folder / "sweep.svg").read_text("utf-8")


def test_a_stopped_level_has_a_verdict_and_flips_that_open_but_no_score(visit, site):
    page = visit(site, tab="levels")
    (folder,) = stored(site, "sweeps/levels/*")
    poor = read_json(folder / "sweep.json")["levels"][-1]
    expect(page.locator("#scores .absent")).to_contain_text(
        f"Stopped early. A sweep stopped it after {poor['stopped_after']} of 200 cases"
    )
    expect(page.locator(".row:has(.plot)", has_text="poor")).to_have_count(0)
    row = page.locator("#sweep-0 tr", has_text="poor").first
    expect(row).to_contain_text("beyond margin")
    row.get_by_role("link").click()
    expect(listed(page)).to_have_count(poor["comparison"]["right_to_wrong"])
    expect(page.locator(".grid .run").last).to_contain_text("stopped")


def test_a_run_that_is_not_frozen_first_says_so_wherever_it_is_named(visit, site):
    page = visit(site, tab="mended")
    expect(page.locator("#scores .caveats")).to_contain_text(
        "Not frozen first: after the model had answered, the expected answer or the rules changed "
        "for 1 answer."
    )
    open_case(page, "m2")
    for place in ("#scores .model", ".failure", ".grid .run", ".answered .model"):
        expect(page.locator(place)).to_contain_text("not frozen first")
    expect(page.locator(".verdict")).to_contain_text("reused from run")


def test_a_signed_bundle_of_the_first_release_gets_the_new_page_with_every_check(harness, visit):
    private = Ed25519PrivateKey.generate()
    Path("key").write_bytes(
        private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    sources = FIRST_RELEASE, FIRST_RELEASE.parent / "runs/in-process"
    harness("publish", *sources, "--allow-incomplete", "--sign", "key", "-o", "site")
    page = visit("site/index.html")
    commands = page.locator(".checks > li > .copyable .command")
    expect(commands).to_have_text(
        [
            "python3 -I -S verify.py",
            'python3 -m pip install "PATH[llama,sign]"',
            "harness verify .",
            "harness verify . --key KEY",
        ]
    )
    for name in ("verify.py", "signature.dsse"):
        assert Path("site", page.get_by_role("link", name=name).get_attribute("href")).is_file()
    replays = set()
    for tab in page.locator("#suites a").all():
        tab.click()
        replays |= set(page.locator(".replays .label").all_text_contents())
    assert replays == {"replays on a like machine", "may not repeat"}


def test_report_html_shows_unpublished_runs_and_sweeps(harness, visit, tmp_path):
    harness("report", served_sweep(tmp_path), "--html", "page.html")
    page = visit("page.html")
    expect(page.locator("#sweep-0 .lead")).to_contain_text("too small to tell")
    expect(page.locator("#sweep-0 .figure b")).to_have_text(["100%", "0%"])
    expect(page.locator("#scores .flag").first).to_contain_text("unconfirmed: weights")
    expect(page.locator("#checking")).to_contain_text("Not a published bundle")
