"""A new manifest has the newest grading version, and stored runs keep their own."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from harness import api
from harness.core.grader import Grader
from harness.legacy.quirks import GRADING_VERSION
from harness.publish import checker
from harness.run.upgrades import as_begun, ranked_under, same_task
from harness.suite.load import load_suite
from harness.suite.manifest import freeze
from tests.support.commands import read_json, read_lines, write_lines, write_suite
from tests.support.grading import grade
from tests.support.servers import always, scripted_server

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


def test_an_old_run_verifies_though_the_newest_version_cannot_read_its_pattern(tmp_path):
    schema = {"type": "string", "pattern": r"[^](]"}
    cases = [{"id": "a", "input": "?", "expected": "x"}]
    folder = write_suite(tmp_path / "suite", cases, {"type": "string"})
    suite = replace(api.load_suite(folder), schema=schema, frozen_version=1)
    responses = write_lines(tmp_path / "responses.jsonl", [{"case": "a", "text": '"x"'}])
    [result] = api.verify(api.grade(suite, responses, "m", out=tmp_path / "run").folder)
    assert result.ok, result.findings
    assert "grades 1 of its records otherwise" in result.notes[-1]


def test_verify_grades_a_run_of_the_newest_version_once(tmp_path, monkeypatch):
    run = api.grade(SAMPLES / "groups", SAMPLES / "groups.jsonl", "m", out=tmp_path / "run")
    graded, grade = [], Grader.grade
    monkeypatch.setattr(Grader, "grade", lambda *given: graded.append(given) or grade(*given))
    assert api.verify(run.folder)[0].ok
    assert len(graded) == len(outcomes(run.folder))


@pytest.fixture
def url():
    with scripted_server(always('{"total": 4, "even": true}')) as url:
        yield url


@pytest.fixture
def old(harness, url):
    """A finished run of ./suite under grading version 1, in results/."""
    suite = api.load_suite(write_suite("suite", toml="[settings]\nconstrain = false"))
    return api.run(replace(suite, frozen_version=1), "openai:m", host=url)


def test_a_report_ranks_runs_from_both_sides_of_an_upgrade(harness, url, old):
    new = api.run("suite", "openai:other", host=url)
    report = harness("report", old.folder, new.folder).stdout
    assert "not ranked together" not in report and "Rank" in report


def test_an_attempt_from_before_an_upgrade_cannot_hide(harness, url, old):
    new = api.run("suite", "openai:m", host=url)
    assert old.folder.name in harness("report", new.folder).stdout


def test_a_bundle_shows_each_digest_with_its_own_runs(harness, url, old):
    new = api.run("suite", "openai:other", host=url)
    harness("publish", old.folder, new.folder, "-o", "site")
    harness("verify", "site")
    readme = Path("site/README.md").read_text("utf-8")
    assert old.info.manifest in readme and new.info.manifest in readme


def test_a_finished_run_is_not_made_again_by_resuming_after_an_upgrade(url, old):
    assert api.run("suite", "openai:m", host=url, resume=True).info.id == old.info.id


def test_a_run_from_before_an_upgrade_is_still_a_baseline(evaluate, url, old):
    run = evaluate("suite", "openai:m", baseline=old, host=url)
    assert run.info.manifest == old.info.manifest


@pytest.mark.parametrize(("name", "regraded"), [("nested", False), ("groups", True)])
def test_reused_answers_count_as_regraded_only_if_the_version_changed_a_grade(
    tmp_path, name, regraded
):
    stored = SAMPLES / "runs" / name
    run = api.grade(SAMPLES / name, stored, out=tmp_path / "run")
    assert bool(run.summary["reused"]["regraded"]) == regraded
    assert [result.findings for result in api.verify([stored, run.folder])] == [[], []]


def test_a_run_begun_on_a_misread_encoding_goes_on_with_it(tmp_path):
    folder = write_suite(tmp_path / "suite", None, None)
    table = "input,expected\nКакой город является столицей России?,Москва\n"
    (folder / "cases.csv").write_text(table, "cp1251")
    how = freeze(suite := api.load_suite(folder)).but(grading_version=1, encodings={})
    responses = write_lines(tmp_path / "responses.jsonl", [{"case": "1", "text": "?"}])
    run = api.grade(load_suite(folder, frozen=how), responses, "m", out=tmp_path / "run")
    assert suite.cases["1"].expected == "Москва" != run.suite.cases["1"].expected
    run.manifest = run.manifest.but(encodings={})  # as an earlier release wrote it
    assert as_begun(suite, freeze(suite), run)[1].digest == run.info.manifest
