"""Only a changed request is generated again, and no edit to the suite goes unrecorded."""

import json
import shutil
from pathlib import Path

import pytest

from harness import api
from harness.api.suites import frozen
from harness.base.errors import InfrastructureError
from harness.runner.attempt import Attempt, run_attempt
from tests.runner.test_responses import STEPS
from tests.support.commands import (
    CASES,
    grade_answers,
    read_json,
    read_lines,
    right_answers,
    write_lines,
    write_suite,
)
from tests.support.faults import ANSWERS, FaultyBackend
from tests.support.forgery import forge
from tests.support.servers import always, scripted_server

MENDED = [*CASES[:4], CASES[4] | {"expected": {"total": 1, "even": False}}]
ADDED = {"id": "d", "input": "4 + 4", "expected": {"total": 8, "even": True}}


@pytest.fixture(autouse=True)
def suite(harness):
    return write_suite("suite")


@pytest.fixture
def attempt(heard):
    def attempt(folder, *sources, backend=None, resume=False, **shape):
        """The run, the inputs that the model was given, and what was said."""
        backend = backend or FaultyBackend()
        suite, earlier = frozen("suite", **shape), list(map(api.Run, sources))
        heard.clear()
        run_attempt(Attempt(*suite, Path(folder), resume, earlier), backend)
        said = "".join(f"{line}\n" for line in heard)
        assert api.verify(folder, trust_code=True)[0].ok
        return api.Run(folder), [asked.messages[-1].content for asked in backend.asked], said

    return attempt


def generations(folder):
    return {row["case"]: row["generation"] for row in read_lines(f"{folder}/records.jsonl")}


def test_a_mended_answer_and_a_new_case_cost_one_generation_that_verifies_and_replays(
    harness, gguf
):
    options = "--set", "max_tokens=16", "--threads", 1
    harness("run", "suite", "-m", gguf("Q8_0"), *options, "--out", "first")
    write_suite("suite", [*MENDED, ADDED])
    said = harness("run", "suite", *options, "--reuse", "first", "--out", "second").stderr
    assert "Reusing 5 of 6 answers from first." in said

    first, second = generations("first"), generations("second")
    assert {case for case in second if second[case] != first.get(case)} == {"d"}
    origins = {
        r["case"]: r.get("reused", {}).get("run") for r in read_lines("second/records.jsonl")
    }
    assert origins == dict.fromkeys(first, read_json("first/run.json")["id"]) | {"d": None}
    assert read_json("second/summary.json")["reused"] == {"records": 5, "regraded": 1}
    [result] = api.verify("second", replay=True, threads=1)
    assert (result.status, result.replay["verdict"]) == ("verified", "identical")

    other = "--arithmetic", "llama.cpp", "--limit", 1, "--reuse", "first", "--out", "third"
    assert "other arithmetic" in harness("run", "suite", *options, *other).stderr
    assert "reused" not in read_json("third/summary.json")


@pytest.mark.parametrize(
    ("identity", "settings", "files", "why"),
    [
        ({"weights": "w2"}, {}, {}, "other weights"),
        ({"runtime": "other"}, {}, {}, "its runtime is faulty"),
        ({"runtime_version": "2"}, {}, {}, "runtime_version"),
        ({"build": {"flags": "fast"}}, {}, {}, "build.flags"),
        ({"model": "another name on a server"}, {}, {}, "model"),
        ({}, {"temperature": 0.5}, {}, "temperature was 0.0, and is now 0.5"),
        ({}, {"top_k": 5}, {}, "top_k was unset"),
        ({}, {"constrain": False}, {}, "constrain was true"),
        ({}, {}, {"instructions": "Add up."}, "other instructions"),
        ({}, {}, {"schema": {"type": "object"}}, "another schema"),
    ],
)
def test_another_model_or_request_reuses_nothing_and_says_why(
    attempt, identity, settings, files, why
):
    attempt("first")
    write_suite("suite", **files)
    backend = FaultyBackend(**identity)
    run, asked, said = attempt("second", "first", backend=backend, settings=settings)
    assert (len(asked), run.info.reuse, run.frozen_first) == (5, None, True)
    assert why in said.partition("Nothing is reused from first: ")[2]


def test_rows_that_moved_are_found_by_their_requests(attempt):
    rows = [{key: case[key] for key in ("input", "expected")} for case in CASES]
    write_suite("suite", rows)
    attempt("first")
    write_suite("suite", [{key: ADDED[key] for key in rows[0]}, *rows])
    run, asked, _ = attempt("second", "first")
    assert (asked, run.frozen_first) == (["4 + 4"], True)


def test_a_sample_and_fewer_repeats_grow_into_a_run_that_is_still_frozen_first(attempt):
    attempt("first", sample=2)
    run, asked, _ = attempt("second", "first", settings={"repeats": 2})
    assert (len(asked), run.frozen_first) == (8, True)
    assert run.totals.score == attempt("whole", settings={"repeats": 2})[0].totals.score


@pytest.mark.parametrize(
    ("edit", "regraded", "dropped"),
    [
        ({"cases": MENDED}, 1, 0),
        ({"cases": [*CASES[:4], CASES[4] | {"accept": [CASES[0]["expected"]]}]}, 1, 0),
        ({"toml": '[grading.fields]\neven = "ignore"'}, 5, 0),
        ({"rules": "def assess(case, answer):\n    return {}\n"}, 5, 0),
        ({"cases": CASES[:4]}, 0, 1),
        ({"cases": [*CASES[:4], CASES[4] | {"input": "0 plus 0"}]}, 0, 1),
    ],
)
def test_an_edit_after_the_answers_stays_on_record_through_a_chain(
    attempt, edit, regraded, dropped
):
    attempt("0")
    write_suite("suite", **edit)
    for folder, *sources in ("10", "21", "3201"):
        run = attempt(folder, *sources)[0]
        assert (run.totals.reused.regraded, run.dropped) == (regraded, dropped)
        assert not run.frozen_first
    origins = {row["reused"]["run"] for row in read_lines("2/records.jsonl") if row["case"] != "c"}
    assert origins == {read_json("0/run.json")["id"]}


def test_the_first_run_that_is_named_gives_the_answer_whatever_its_grade(attempt, monkeypatch):
    attempt("mistaken")
    monkeypatch.setitem(ANSWERS, "7 - 5", json.dumps(CASES[3]["expected"]))
    attempt("right")
    assert attempt("a", "mistaken", "right")[0].totals.score.passed == 4
    assert attempt("b", "right", "mistaken")[0].totals.score.passed == 5


def test_a_conversation_is_reused_only_if_every_turn_was_asked_alike(attempt):
    write_suite("suite", toml=STEPS)
    attempt("first")
    assert attempt("same", "first")[1] == []
    write_suite("suite", toml=STEPS.replace("Is it even?", "Even?"))
    assert len(attempt("reworded", "first")[1]) == 10


def test_a_run_that_reuses_resumes_and_takes_nothing_from_a_run_that_it_began_without(attempt):
    attempt("two", limit=2)
    attempt("all")
    with pytest.raises(InfrastructureError):
        attempt("run", "two", backend=FaultyBackend(after=1))
    run, asked, said = attempt("run", "two", "all", resume=True)
    assert (len(asked), run.totals.reused.records) == (2, 2)
    assert "Nothing is reused from all: this run began without it." in said


def test_a_reused_record_that_was_edited_is_found_though_all_else_was_made_to_agree(
    attempt, harness
):
    attempt("first")
    attempt("second", "first")

    def flatter(generation, case):
        generation["text"] = json.dumps(case.expected)

    forge("second", generation=flatter)
    [finding] = api.verify("second")[0].findings
    assert "case b2: the output is not the one that it reuses" in str(finding)


def test_a_record_that_misstates_its_original_is_found_beside_that_run(attempt, harness):
    attempt("first")
    write_suite("suite", MENDED)
    suite = attempt("second", "first")[0].suite
    assert "reused" in api.verify("second")[0].trusted["records.jsonl"]
    assert "reused" not in api.verify(["first", "second"])[1].trusted["records.jsonl"]

    rows = read_lines("second/records.jsonl")
    rows[4]["reused"]["graded_by"] = suite.grading_digest(suite.cases["c"])
    write_lines("second/records.jsonl", rows)
    assert api.Run(forge("second")).frozen_first
    found = harness("verify", "first", "second", status=1).stdout
    assert "case c: it is not the record that it names in first" in found

    attempt("third", "first")
    forge("third", info=lambda info: info["identity"].update(weights="smaller"))
    assert "it has other weights" in harness("verify", "first", "third", status=1).stdout


def test_a_run_that_hides_what_it_reuses_is_found(attempt):
    attempt("first")
    attempt("second", "first", limit=4)
    forge("second", info=lambda info: info["reuse"][0].update(run="0" * 16))
    assert "which run.json does not list" in str(api.verify("second")[0].findings[0])


def test_a_run_that_does_not_verify_is_refused_before_the_model_is_opened(attempt, harness):
    attempt("first")
    records = Path("first/records.jsonl")
    records.write_text(records.read_text().replace("no idea", "{}"))
    for command in ("run suite -m absent.gguf --reuse", "grade suite --responses"):
        assert "does not verify" in harness(*command.split(), "first", status=1).stderr
    assert not Path("results").exists()


@pytest.fixture
def served(harness):
    with scripted_server(always('{"total": 4, "even": true}')) as url:
        options = "-m", "openai:m", "--host", url, "--set", "constrain=false"
        yield lambda *more, **status: harness("run", "suite", *options, *more, **status).stderr


def test_after_an_edit_the_run_that_could_be_reused_is_pointed_out(served):
    served("--limit", 2)
    served("--out", "results/my pilot")
    assert "--reuse" not in served("--set", "seed=1")
    write_suite("suite", [*MENDED, ADDED])
    hint = "already answered 5 of these 6 cases. To generate only the others, add: --reuse "
    assert f"{hint}'results/my pilot'" in served()
    assert "Reusing 6 of 6" in served("--reuse", "results")


def test_after_rules_crashed_and_were_mended_the_messages_lead_to_a_finished_run(harness, served):
    rules = 'def assess(case, answer):\n    return {"measures": {"m": 1 / %s}}\n'
    write_suite("suite", rules=rules % '(case["id"] != "b1" or answer == case["expected"])')
    assert "Mend rules.py, and run again with --reuse run" in served("--out", "run", status=3)
    assert "--reuse run in place of" in served("--out", "run", "--resume", status=2)
    write_suite("suite", rules=rules % 1)
    assert "--reuse run in place of --resume" in served("--out", "run", "--resume", status=1)
    grade = "grade", "suite", "--set", "constrain=false", "--responses", "run/records.jsonl"
    assert "case b2; case c. To generate" in harness(*grade, status=2).stderr

    assert "Reusing 3 of 5" in served("--out", "mended", "--reuse", "run")
    assert read_json("mended/summary.json")["reused"] == {"records": 3, "regraded": 3}
    harness("verify", "mended", "--trust-code")


def test_grade_takes_a_run_with_its_model_and_needs_every_request(attempt, harness):
    first = attempt("first")[0]
    write_suite("suite", MENDED)
    harness("grade", "suite", "--responses", "first", "--out", "second")
    second = api.Run("second")
    assert (second.info.identity, second.info.origin) == (first.info.identity, "harness")
    assert (first.totals.score.passed, second.totals.score.passed) == (4, 3)
    assert not second.frozen_first
    with pytest.raises(api.BadInput, match="keep that name"):
        api.grade("suite", second, "renamed")
    assert api.grade("suite", second).summary["model"] == first.summary["model"]
    harness("verify", "second", "results")

    shutil.rmtree("results")
    write_lines("suite/cases.jsonl", [*MENDED, ADDED])
    refusal = harness("grade", "suite", "--responses", "first", status=2).stderr
    assert "case d. To generate what it lacks, run the model with --reuse first" in refusal
    assert not Path("results").exists()


def test_text_from_elsewhere_stays_marked_so_when_it_is_graded_again(attempt, harness):
    grade_answers("suite", right_answers(), "first")
    write_suite("suite", MENDED)
    again = api.grade("suite", "first", out="second")
    assert (again.info.origin, again.totals.score.passed) == ("elsewhere", 4)
    assert "weights" in again.info.preflight.unconfirmed
    assert "Nothing is reused" in attempt("third", "second")[2]
