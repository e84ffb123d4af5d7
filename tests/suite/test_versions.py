"""Only a suite that a new grading version affects gets it, and stored runs keep their own."""

import shutil
from pathlib import Path

import pytest

from harness import api
from harness.publish import checker
from harness.run.upgrades import as_begun
from harness.suite.manifest import freeze
from tests.grading.material import grade
from tests.support.commands import read_json, read_lines

# Suites, their answers, their manifests and their runs, as release 1 wrote them.
SAMPLES = Path(__file__).parents[1] / "samples" / "grading"
UNAFFECTED, AFFECTED = ["decorated", "nested"], ["blank", "draft", "groups", "pattern"]
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


def outcomes(run):
    return [record["grade"]["outcome"] for record in read_lines(run / "records.jsonl")]


@pytest.mark.parametrize(
    ("parts", "version"),
    [
        *(
            ({"extract": e}, 1)
            for e in (r"A: (\d+)", r"(-?\d+(\.\d+)?)", r"(a|b)(c)?", r"[(|](a)+(b)")
        ),
        *(({"extract": e}, 3) for e in ("(a)|(b)", "(a)?(b)", "(?:(a)|(b))", "(?P<n>a){0,1}(b)")),
        ({"compare": "date", "absent": "null", "partial_credit": True}, 1),
        ({"answer": DRAFT_7 | {"items": {"type": "integer"}}}, 1),
        ({"answer": DRAFT_7 | {"$ref": "#/definitions/a", "definitions": {"a": {}}}}, 1),
        ({"answer": DRAFT_7 | {"items": [{}]}}, 3),
        ({"answer": {"pattern": r"^[A-Z.$]{3}\."}}, 1),
        ({"answer": {"properties": {"pattern": {"const": {"pattern": "$"}}}}}, 1),
        ({"answer": {"items": {"pattern": r"\d"}}}, 3),
    ],
)
def test_a_suite_gets_the_last_version_that_changes_anything_for_it(parts, version):
    grading = {key: value for key, value in parts.items() if key != "answer"}
    case = {"id": "a", "input": "", "expected": ""}
    suite = api.build_suite("s", "?", [case], answer=parts.get("answer"), grading=grading)
    assert suite.grading_version == version


@pytest.mark.parametrize("reply", ["A: 7", "Answer: 7", "A: 1, or rather Answer: 7"])
def test_the_group_that_took_part_is_the_answer(reply):
    assert grade(reply, "7", extract=r"A: (\d+)|Answer: (\d+)").outcome == "correct"


@pytest.mark.parametrize("name", UNAFFECTED + AFFECTED)
def test_only_an_affected_suite_has_another_digest_and_other_outcomes(tmp_path, name):
    stored = SAMPLES / "runs" / name
    run = api.grade(SAMPLES / name, SAMPLES / f"{name}.jsonl", "m", out=tmp_path / "run")
    same = name in UNAFFECTED
    assert (run.manifest.digest == read_json(stored / "manifest.json")["digest"]) == same
    assert (outcomes(run.folder) == outcomes(stored)) == same
    assert checker.main(api.publish([run], tmp_path / "site")) == 0


@pytest.mark.parametrize("name", UNAFFECTED + AFFECTED)
def test_a_stored_run_and_its_manifest_grade_as_they_did(tmp_path, name):
    stored = shutil.copytree(SAMPLES / "runs" / name, tmp_path / "old" / name)
    assert api.verify(stored)[0].ok
    assert checker.main(api.publish([stored], tmp_path / "site")) == 0
    again = api.grade(
        SAMPLES / f"{name}.json", SAMPLES / f"{name}.jsonl", "m", out=tmp_path / "run"
    )
    assert again.manifest.digest == read_json(stored / "manifest.json")["digest"]
    assert outcomes(again.folder) == outcomes(stored)


@pytest.mark.parametrize("name", AFFECTED)
def test_a_run_begun_before_the_upgrade_is_resumed_under_its_own_version(name):
    suite, run = api.load_suite(SAMPLES / name), api.Run(SAMPLES / "runs" / name)
    assert as_begun(suite, freeze(suite), run)[1].digest == run.info.manifest
