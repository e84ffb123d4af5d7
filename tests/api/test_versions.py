"""`compare` of two versions, and what an author is told on the way from one to the next."""

import json
import shutil
from pathlib import Path

import pytest

from harness import api
from harness.api.suites import frozen
from harness.runner.attempt import Attempt, run_attempt
from tests.support.commands import CASES, grade_answers, right_answers, write_suite
from tests.support.faults import FaultyBackend
from tests.support.forgery import forge
from tests.support.versions import ADDED, ODD, WHY, WRONG, correct, errata, pilot, words_of

pytestmark = pytest.mark.usefixtures("harness")

ROWS = [{key: case[key] for key in ("input", "expected")} for case in CASES]
REWORDED = [CASES[0] | {"input": "2 plus 2"}, *CASES[1:]]
LENIENT = '[grading.fields]\neven = "ignore"\n'


def listed(found):
    return [(c.was or c.case or c.part, *c.what, *c.reasons) for c in found.changes]


@pytest.mark.parametrize("seal", [False, True])
def test_each_change_is_listed_with_its_reason_or_without(harness, seal):
    first = api.freeze(write_suite("suite", WRONG), seal=seal)
    second = api.freeze(correct(("c", WHY), ("d", "More."), cases=[*REWORDED, ADDED]), seal=seal)
    due = [("a1", "input"), ("c", "expected", WHY), ("d", "added", "More.")]
    assert listed(api.compare_manifests(first, second)) == due
    assert listed(api.compare_manifests(first, "suite")) == due
    said = words_of(harness("compare", first, second))
    assert f"a1 input no erratum c expected answer {WHY} d added More." in said
    assert "1 change has no erratum" in said
    document = json.loads(harness("compare", first, second, "--json").stdout)
    assert (document["second"]["version"], document["changes"][1]["reasons"]) == ("2", [WHY])
    assert f"c,c,,expected,,,{WHY}" in harness("compare", first, second, "--format", "csv").stdout
    assert "They are the same" in harness("compare", first, first).stdout
    assert "Name two runs" in harness("compare", first, second, "--fail-on-flip", status=2).stderr

    shutil.rmtree("suite")
    alone = api.compare_manifests(first, second)
    assert listed(alone)[1] == ("c", "expected", None if seal else WHY)
    assert bool(alone.unknown) == seal  # of [grading], whose salt is that of all the cases


def test_a_pilot_s_run_compares_with_a_sealed_manifest_and_says_what_it_cannot_tell(harness):
    pilot()
    sealed = api.freeze(correct())
    for run in ("results/sums/lucky", "results/sums/lucky/manifest.json"):
        [change] = api.compare_manifests(run, sealed).changes
        assert (change.values[0], change.reasons) == (json.dumps(ODD), [WHY])
    shutil.rmtree("suite")
    said = words_of(harness("compare", "results/sums/lucky", sealed))
    assert "not sealed alike" in said and "Every change" not in said and "zeros" not in said


def test_an_erratum_for_a_part_covers_that_part_and_no_other():
    first = api.freeze(write_suite("suite", WRONG), seal=False)
    toml = errata("2", {"part": "prompt", "reason": "Shorter."}) + LENIENT + "[settings]\nseed = 7"
    second = api.freeze(write_suite("suite", toml=toml, instructions="Add."), seal=False)
    found = api.compare_manifests(first, second)
    assert listed(found) == [
        ("c", "expected"),
        ("prompt", "instructions", "Shorter."),
        ("grading", "grading"),
        ("settings", "seed"),
    ]
    assert found.changes[-1].values == ["42", "7"]


@pytest.mark.parametrize("named", [5, 4])
def test_rows_that_only_moved_are_no_change_and_an_erratum_may_have_either_number(named):
    first = api.freeze(write_suite("suite", [*ROWS[:4], ROWS[4] | {"expected": ODD}]), seal=False)
    second = api.freeze(
        correct((2, "Unclear."), (named, WHY), cases=[ROWS[0], *ROWS[2:]]), seal=False
    )
    found = api.compare_manifests(first, second)
    assert listed(found) == [("2", "removed", "Unclear."), ("5", "expected", WHY)]
    assert (found.renumbered, found.idle_errata) == (3, [])


def test_the_erratum_of_a_removed_row_does_not_cover_the_row_that_took_its_number():
    first = api.load_suite(write_suite("first", ROWS))
    correct((4, "Unclear."), cases=[*ROWS[:3], ROWS[4] | {"expected": ODD}])
    assert listed(api.compare_manifests(first, "suite")) == [
        ("4", "removed", "Unclear."),
        ("5", "expected"),
    ]


def test_a_case_that_a_subset_lacks_is_neither_added_nor_unchanged(harness):
    first = api.freeze(api.load_suite(write_suite("suite", WRONG), limit=2), seal=False)
    assert api.compare_manifests(first, correct()).changes == []
    assert f"c not checked {WHY}" in words_of(harness("compare", first, "suite"))


def test_an_erratum_for_a_case_in_neither_version_is_an_error_before_anything_is_written(harness):
    pilot()
    correct(("cc", WHY))
    said = "the case 'cc', which is in neither version (did you mean 'c'?)"
    assert said in harness("grade", "suite", status=2).stderr
    assert said in harness("run", "suite", "--reuse", "results", status=2).stderr
    assert said in harness("compare", "results/sums/lucky", "suite", status=1).stderr
    assert said in words_of(harness("check", "suite"))
    assert len(api.open_runs("results")) == 2
    shutil.rmtree("results")
    assert "no case 'cc', so it must have been removed" in words_of(harness("check", "suite"))


def test_an_edit_is_met_with_one_line_whose_advice_works(harness):
    pilot()
    write_suite("suite")
    advice = 'put version = "2" in its first line, and add [[errata]] with case = "c" and reason'
    assert advice in words_of(harness("check", "suite"))
    [line] = harness("grade", "suite").stderr.splitlines()
    assert advice in line
    correct()
    assert harness("grade", "suite").stderr == ""
    marks = sorted((r.manifest.version or "", r.edit_mark or "") for r in api.open_runs("results"))
    assert marks == [*[("", "")] * 2, *[("", "not frozen first")] * 2, *[("2", "after errata")] * 2]
    assert "already a run of the suite as it is now" in harness("grade", "suite").stderr
    assert len(api.open_runs("results")) == 6


def test_a_report_has_both_scores_whether_it_is_given_both_versions_or_the_regraded_one(harness):
    pilot()
    correct()
    for command in (["grade", "suite"], ["report", "results"]):
        said = words_of(harness(*command))
        assert "careful 4/5 (80.0%) 5/5 (100%)" in said and "lucky 5/5 (100%) 4/5 (80.0%)" in said
        assert "Version 2 is current" in said and "Every change has an erratum" in said
        assert "left out" not in said and "not included" not in said
    [history] = json.loads(harness("report", "results", "--json").stdout)["versions"]
    assert (history["current"], len(history["scores"])) == ("2", 2)
    card = words_of(harness("report", "results", "--card"))
    assert "sums (version 1, superseded)" in card and "sums (version 2, current)" in card


def test_a_review_is_of_the_latest_version_though_an_older_one_ran_last():
    pilot()
    second = api.grade_each(correct())
    grade_answers("results/sums/lucky", right_answers(), "results/sums/late", name="late")
    assert api.review("results").suites[0].manifest == second[0].info.manifest


def test_adding_a_case_or_changing_a_setting_asks_for_no_erratum(harness):
    pilot(CASES)
    write_suite("suite", [*CASES, ADDED], toml="[settings]\nseed = 1")
    assert "errata" not in harness("check", "suite").output


def test_grade_takes_a_folder_of_runs_and_says_which_model_it_cannot_grade(harness):
    pilot(out="pilot")
    grade_answers("suite", right_answers(CASES[:2]), "pilot/brief", "--limit", 2, name="brief")
    correct()
    assert "nearby, add --responses pilot" in harness("grade", "suite", status=2).stderr
    said = harness("grade", "suite", "--responses", "pilot", "--out", "second").stderr
    assert "brief cannot be graded on this suite" in said
    assert {r.folder.name: r.rate for r in api.open_runs("second")} == {"careful": 1, "lucky": 0.8}
    with pytest.raises(api.BadInput, match="call `grade_each`"):
        api.grade("suite", "pilot")


def again(folder, *sources, **shape):
    """The run, and what the model was asked."""
    backend, earlier = FaultyBackend(), list(map(api.Run, sources))
    run = run_attempt(Attempt(*frozen("suite", **shape), Path(folder), False, earlier), backend)
    assert all(result.ok for result in api.verify([*sources, folder]))
    return run, [request.messages[-1].content for request in backend.asked]


GRADING = {"part": "grading", "reason": "Parity follows."}


@pytest.mark.parametrize(
    ("entry", "edit", "mark", "asked"),
    [
        (("c", WHY), {"cases": WRONG}, "after errata", []),
        (("c", WHY), {"cases": CASES[:4]}, "after errata", []),
        (("a1", WHY), {"cases": REWORDED}, "after errata", ["2 plus 2"]),
        (("c", WHY), {"cases": [*WRONG, ADDED]}, "after errata", ["4 + 4"]),
        (GRADING, {"toml": LENIENT}, "after errata", []),
        (("d", WHY), {"cases": [*CASES, ADDED]}, None, ["4 + 4"]),
        (("a1", WHY), {"cases": WRONG}, "not frozen first", []),
        (("c", WHY), {"cases": WRONG[2:]}, "not frozen first", []),
        (("c", WHY), {"cases": WRONG, "toml": LENIENT}, "not frozen first", []),
        (GRADING, {"cases": WRONG, "toml": LENIENT}, "not frozen first", []),
    ],
)
def test_the_mark_gives_way_only_if_every_change_to_what_was_answered_has_an_erratum(
    entry, edit, mark, asked
):
    write_suite("suite")
    again("1")
    correct(entry, **edit)
    run, inputs = again("2", "1")
    assert (run.edit_mark, inputs) == (mark, asked)


def test_keeping_only_some_of_the_answered_cases_is_not_covered():
    write_suite("suite", WRONG)
    again("1")
    correct()
    assert again("2", "1", where={"id": "c"})[0].edit_mark == "not frozen first"


@pytest.mark.parametrize("sources", [["2"], ["1", "2"]])
def test_an_old_erratum_does_not_cover_a_new_change_to_its_case(sources):
    write_suite("suite", WRONG)
    again("1")
    correct()
    again("2", "1")
    third = [*CASES[:4], CASES[4] | {"expected": {"total": 0, "even": False}}]
    correct(cases=third, version=3)
    assert again("silent", *sources)[0].edit_mark == "not frozen first"
    correct(("c", WHY), ("c", "Zero is odd here."), cases=third, version=3)
    assert again("open", *sources)[0].edit_mark == "after errata"
    assert listed(api.compare_manifests("2", "open")) == [("c", "expected", "Zero is odd here.")]


@pytest.mark.parametrize("sources", [["2"], ["1", "2"]])
def test_each_version_s_errata_have_the_row_numbers_of_their_time(sources):
    write_suite("suite", ROWS)
    again("1")
    correct((1, "Too easy."), cases=ROWS[1:])
    again("2", "1")
    correct((1, "Too easy."), (4, "Trivial."), cases=ROWS[1:4], version=3)
    assert again("3", *sources)[0].edit_mark == "after errata"
    assert all(result.ok for result in api.verify(["1", "2", "3"]))


def test_a_later_erratum_does_not_launder_an_earlier_silent_change():
    write_suite("suite", WRONG)
    again("1")
    write_suite("suite")
    again("2", "1")
    correct(("a1", "Clearer."), cases=REWORDED)
    assert again("3", "2")[0].edit_mark == "not frozen first"


def test_a_run_that_claims_errata_it_lacks_is_found_beside_the_earlier_one(harness):
    write_suite("suite", WRONG)
    again("1")
    correct(("a1", WHY))
    again("2", "1")

    def claim(info):
        info["format"], info["reuse"][0]["explained"] = 3, True

    assert api.Run(forge("2", info=claim)).corrected
    assert "says that every change since 1" in harness("verify", "1", "2", status=1).stdout


def test_two_runs_of_different_versions_are_compared_with_the_reasons(harness):
    pilot()
    second = api.grade(correct(), "results/sums/careful")
    said = words_of(harness("compare", "results/sums/careful", second.folder))
    assert "What changed" in said and "zeros" in said and "the version: none" in said
