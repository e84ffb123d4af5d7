"""A new manifest has the newest grading version, and stored runs keep their own."""

import shutil
from pathlib import Path

import pytest

from harness import api
from harness.legacy.quirks import GRADING_VERSION
from harness.publish import checker
from harness.run.upgrades import as_begun, ranked_under, same_task
from harness.suite.manifest import freeze
from tests.grading.material import grade
from tests.support.commands import read_json, read_lines

# Suites, their answers, their manifests and their runs, as release 1 wrote them.
SAMPLES = Path(__file__).parents[1] / "samples" / "grading"
UNAFFECTED, AFFECTED = ["decorated", "nested"], ["blank", "draft", "groups", "pattern"]


def outcomes(run):
    return [record["grade"]["outcome"] for record in read_lines(run / "records.jsonl")]


def test_a_new_manifest_has_the_newest_version():
    suite = api.build_suite("s", "?", [{"id": "a", "input": "", "expected": ""}])
    assert freeze(suite).grading_version == GRADING_VERSION


@pytest.mark.parametrize("reply", ["A: 7", "Answer: 7", "A: 1, or rather Answer: 7"])
def test_the_group_that_took_part_is_the_answer(reply):
    assert grade(reply, "7", extract=r"A: (\d+)|Answer: (\d+)").outcome == "correct"


@pytest.mark.parametrize("name", UNAFFECTED + AFFECTED)
def test_an_old_run_ranks_beside_a_new_one_unless_its_grades_would_change(tmp_path, name):
    stored = SAMPLES / "runs" / name
    run = api.grade(SAMPLES / name, SAMPLES / f"{name}.jsonl", "m", out=tmp_path / "run")
    same = name in UNAFFECTED
    old = api.Run(stored)
    assert run.info.manifest != old.info.manifest
    ranked = ranked_under([old, run])
    assert ranked == {old: (run if same else old).info.manifest, run: run.info.manifest}
    assert same_task(old, run) == (name not in ("blank", "draft"))  # those are read otherwise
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


@pytest.mark.parametrize("name", UNAFFECTED + AFFECTED)
def test_a_run_begun_before_the_upgrade_is_resumed_under_its_own_version(name):
    suite, run = api.load_suite(SAMPLES / name), api.Run(SAMPLES / "runs" / name)
    assert as_begun(suite, freeze(suite), run)[1].digest == run.info.manifest
