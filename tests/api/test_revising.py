"""A suite goes through several versions, and its folder of runs takes models as they come."""

import json
import shlex
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from harness import api
from harness.api.models import locate, open_model
from harness.base.generation import RuntimeOptions
from harness.weights import ModelSpec
from tests.support.commands import CASES, grade_answers, right_answers, write_suite
from tests.support.faults import FaultyBackend
from tests.support.versions import WHY, WRONG, correct, errata, pilot, words_of

pytestmark = pytest.mark.usefixtures("harness")

BOTH = "-m", "one", "-m", "two"
REWORDED = [CASES[0] | {"input": "2 plus 2"}, *CASES[1:]]


@pytest.fixture
def opened(monkeypatch):
    """Each backend that is opened. The first of the model `dies` fails after two answers."""
    backends = []

    def opener(spec, options):
        first = not any(each.identity.model == "dies" for each in backends)
        backends.append(
            FaultyBackend(2 if spec.shown == "dies" and first else None, model=spec.shown)
        )
        return closing(backends[-1])

    monkeypatch.setattr("harness.api.runs.open_model", opener)
    monkeypatch.setattr("harness.api.runs.check_model", lambda spec, options: None)
    return backends


def answer(out, answers, *options, names=("one", "two")):
    for name in names:
        grade_answers("suite", answers, f"{out}/{name}", *options, name=name)


def noted(**note):
    return [CASES[0] | note, *CASES[1:]]


@pytest.mark.parametrize(
    ("edit", "outdated"),
    [
        ({"cases": REWORDED}, 2),
        ({"cases": REWORDED, "toml": errata("2", ("a1", WHY))}, 2),
        ({"instructions": "Add with care."}, 10),
        ({"toml": '[grading.fields]\neven = "ignore"\n'}, 10),
        ({"toml": errata("2") + "[settings]\nmax_tokens = 99\n"}, 10),
    ],
)
def test_a_review_counts_no_answer_to_another_request_or_under_other_rules(edit, outdated):
    write_suite("suite")
    answer("old", right_answers() | {"a1": {"total": 22, "even": True}})
    write_suite("suite", **edit)
    answer("new", right_answers())
    [suite] = api.review(["old", "new"]).suites
    assert (suite.models, suite.suspect, suite.outdated) == ({"one": 1, "two": 1}, [], outdated)


def test_a_review_counts_a_reused_answer_once():
    write_suite("suite", WRONG)
    answer("results/sums", right_answers() | {"a1": {"total": 22, "even": True}})
    api.grade_each(correct())
    api.grade_each(correct(version="3"))
    answer("fresh", right_answers())
    [suite] = api.review(["results", "fresh"]).suites
    assert (suite.models, suite.outdated) == ({"one": 0.9, "two": 0.9}, 0)


@pytest.mark.parametrize("note", [{"rationale": "Easy."}, {"family": "x"}, {"meta": {"by": "Z"}}])
def test_a_change_that_no_model_or_grader_sees_leaves_one_ranking(harness, note):
    pilot(CASES)
    new = api.grade_each(write_suite("suite", noted(**note)))
    said = words_of(harness("report", "results"))
    assert "Rank" in said and "manifests" not in said and "Attempt" not in said
    assert new[0].info.manifest[7:19] in said


def test_a_new_note_ranks_a_new_model_with_the_others_and_buys_no_second_attempt(harness):
    write_suite("suite")
    answer("results/first", right_answers(WRONG), names=["one"])
    answer("results/second", right_answers(), names=["one"])
    api.grade(write_suite("suite", noted(rationale="Easy.")), "results/first/one")
    answer("results/third", right_answers(), names=["two"])
    said = words_of(harness("report", "results"))
    rows = said.partition("Rank")[2].partition("Best")[0]
    assert rows.index("two") < rows.index("5/5") < rows.index("one") < rows.index("4/5")


def test_the_advice_on_a_private_note_ends_in_a_bundle(harness):
    pilot(noted(rationale="See /home/zoe/drafts."))
    assert "name only the new ones" in harness("publish", "results", "-o", "a b", status=1).stderr
    api.grade_each(write_suite("suite"))
    said = harness("publish", "results", "-o", "a b", status=1).stderr
    [command] = [line for line in said.splitlines() if "harness publish" in line]
    harness(*shlex.split(command)[1:])
    harness("verify", "a b")
    assert len(api.open_runs("a b")) == 2


def test_a_folder_of_runs_takes_further_ones_and_none_is_overwritten(harness, opened):
    out = "--out", "results/pilot"
    harness("run", write_suite("suite", WRONG), *BOTH, *out)
    before = {path: path.read_bytes() for path in Path("results").rglob("run.json")}
    harness("run", "suite", "-m", "three", *out)
    harness("run", correct(), *BOTH, "--reuse", "results/pilot", *out)
    harness("grade", "suite", *out)
    grade_answers("suite", right_answers(), "results/pilot", name="four")
    runs = api.open_runs("results")
    assert {run.folder.parent for run in runs} == {Path("results/pilot")}
    made = sorted(f"{run.info.identity.model} {run.manifest.version or 1}" for run in runs)
    assert made == ["four 2", "one 1", "one 2", "three 1", "three 2", "two 1", "two 2"]
    assert all(path.read_bytes() == was for path, was in before.items())


def test_a_further_run_is_resumed_where_it_is(harness, opened):
    write_suite("suite", WRONG)
    answer("pilot", right_answers(), names=["dies", "two"])
    command = "run", correct(), "-m", "dies", "--out", "pilot"
    harness(*command, status=3)
    harness(*command, "--resume")
    assert len(opened[1].asked) == 3
    assert [run.complete for run in api.open_runs("pilot")] == [True] * 3


def test_a_bundle_takes_no_run(harness, opened):
    pilot()
    harness("publish", "results", "-o", "site")
    assert (
        "in use" in harness("run", "suite", "-m", "m", "--out", "site/runs/sums", status=2).stderr
    )


def test_runs_in_a_folder_of_another_name_are_graded_and_point_to_the_later_version(harness):
    pilot(out="results/pilot")
    assert len(api.grade_each(correct())) == 2
    for runs in ("results/pilot", "results/pilot/lucky"):
        said = words_of(harness("report", runs))
        assert f"A later version has runs in {Path('results/sums')}." in said


def test_a_third_version_is_told_with_the_second_and_with_its_new_words(harness, opened):
    harness("run", write_suite("suite", WRONG), *BOTH)
    harness("grade", correct())
    correct(("c", WHY), ("a1", "Clearer."), ("c", "Gone."), cases=REWORDED[:4], version=3)
    assert "did you mean" not in harness("check", "suite").output
    said = words_of(harness("run", "suite", *BOTH, "--reuse", "results/sums"))
    assert "Version 1 Version 2 Version 3" in said and "left out" not in said
    assert "not included" not in said and "dropped or reworded 2 answered cases" in said
    assert 'a1 input: "2 + 2", then "2 plus 2" Clearer.' in said


def test_a_long_input_is_shown_where_it_changed():
    words = [f"w{number}" for number in range(99)]
    first = api.load_suite(write_suite("first", noted(input=" ".join(words))))
    second = write_suite("suite", noted(input=" ".join(words).replace("w50", "new")))
    was, now = map(json.loads, api.compare_manifests(first, second).changes[0].values)
    assert was.startswith("... w47 w48 w49 w50 w51") and now == was.replace("w50", "new")


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("hf:org/repo", (), "should be hf:ORG/REPO:QUANT"),
        ("absent.gguf", (), "no model file or folder"),
        ("suite", (), "is a folder"),
        ("suite:Q9_9", (), "not a level"),
        ("suite:Q4_0+imatrix", (), "needs its matrix"),
        ("suite/suite.toml", (), "GGUF"),
        ("ollama-store:absent", (), "Ollama"),
        ("python:absent:answer", (), "absent"),
        ("ollama:m", ("--cache-type", "q8_0"), "run in process"),
    ],
)
def test_a_name_that_cannot_run_is_refused_before_any_model_starts(
    harness, gguf, monkeypatch, model, options, cause
):
    monkeypatch.setenv("OLLAMA_MODELS", "store")
    monkeypatch.setattr("harness.api.runs.open_model", lambda *_: pytest.fail("a model started"))
    models = "-m", gguf("Q8_0"), "-m", model
    assert cause in harness("run", write_suite("suite"), *models, *options, status=2).stderr
    assert not Path("results").exists()


def test_of_two_copies_of_the_weights_the_one_of_the_run_s_name_is_taken(gguf):
    for name in ("first.gguf", "second.gguf"):
        shutil.copy(gguf("Q8_0"), name)
        with open_model(ModelSpec.parse(name), RuntimeOptions(threads=1)) as backend:
            weights = backend.identity.weights
    assert locate("first.gguf", weights).shown == "first.gguf"
    Path("first.gguf").unlink()
    assert locate("first.gguf", weights).shown == "second.gguf"
