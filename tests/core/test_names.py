"""A field's name may hold the marks that paths are written with."""

import json

import pytest

from harness import api
from harness.core.fields import canonical
from tests.core.test_standalone import assert_agree, turn
from tests.releases.test_samples import RELEASE
from tests.support.commands import read_lines, write_lines

NEAR = {"compare": "number", "tolerance": 0.1}


def graded(tmp_path, expected, answer, fields):
    schema = {"properties": {name: {} for name in expected}}
    cases = [{"id": "a", "input": "Two kilos", "expected": expected}]
    suite = api.build_suite("s", "Weigh it.", cases, answer=schema, grading={"fields": fields})
    responses = write_lines(tmp_path / "r.jsonl", [{"case": "a", "text": json.dumps(answer)}])
    run = api.grade(suite, responses, "m", out=tmp_path / "run")
    assert api.verify(run.folder)[0].ok
    assert_agree(schema, {"fields": fields}, expected, turn(json.dumps(answer)))
    return run, read_lines(run.folder / "records.jsonl")[0]["grade"]


@pytest.mark.parametrize("name", ["weight (kg)", "weight [kg]", "[0]", "a[1].b", "net wt."])
@pytest.mark.parametrize("wrap", [lambda v: v, lambda v: {"box": v}, lambda v: {"box": [v]}])
def test_a_rule_holds_whatever_its_field_is_called(tmp_path, name, wrap):
    path = name if name in wrap({name: 2}) else f"box.{name}"
    _, grade = graded(tmp_path, wrap({name: 2}), wrap({name: 2.05}), {path: NEAR})
    assert grade["outcome"] == "correct" and all(grade["checks"].values())


def test_such_a_field_can_be_ignored(tmp_path):
    fields = {"note [1]": {"compare": "ignore"}}
    run, grade = graded(tmp_path, {"n": 1, "note [1]": "a"}, {"n": 1, "note [1]": "b"}, fields)
    assert (grade["outcome"], grade["labels"]) == ("correct", [])
    grading = run.suite.grader.criteria
    assert canonical({"n": 1, "note [1]": "b"}, grading) == canonical({"n": 1}, grading)


@pytest.mark.parametrize("wrong", ["No", "No. of items"])
def test_a_dot_in_a_name_makes_no_field_part_of_another(tmp_path, wrong):
    expected = {"No": 7, "No. of items": 2}
    _, grade = graded(tmp_path, expected, expected | {wrong: 0}, {})
    assert grade["checks"] == {name: name != wrong for name in expected}


def test_a_new_run_has_a_version_that_knows_such_names(tmp_path):
    run, _ = graded(tmp_path, {"weight (kg)": 2}, {"weight (kg)": 2}, {"weight (kg)": NEAR})
    assert run.manifest.grading_version > 1
    assert api.load_suite(RELEASE / "suites/brackets").grading_version > 1


def test_a_released_run_keeps_its_grades_and_is_told_of_the_newer_opinion(harness):
    (result,) = api.verify(RELEASE / "runs/brackets")
    assert result.ok and "grades 1 of its records otherwise, such as case a" in result.notes[-1]
    assert "expected 2, got 2.05" in harness("show", result.path).stdout
