"""Each test starts from one valid run and breaks one thing."""

import json
from pathlib import Path

import pytest

from harness import api
from tests.support.commands import (
    grade_answers,
    read_json,
    read_lines,
    right_answers,
    write_lines,
    write_suite,
)
from tests.support.forgery import checksum, forge

ANSWERS = right_answers() | {"b2": {"total": 3, "even": True}}


@pytest.fixture
def run(harness):
    return grade_answers(write_suite("suite"), ANSWERS, "run")


def replace(name, old, new):
    def edit(run):
        text = (run / name).read_text()
        assert old in text
        (run / name).write_text(text.replace(old, new, 1))

    return edit


def records(change):
    return lambda run: write_lines(run / "records.jsonl", change(read_lines(run / "records.jsonl")))


def from_another_run(rows):
    other = grade_answers("suite", right_answers(), "other", name="better")
    return [*rows[:3], read_lines(other / "records.jsonl")[3], rows[4]]


EDITS = [
    (
        replace("records.jsonl", '{\\"total\\": 3', '{\\"total\\": 2'),
        "case b2: the output was edited",
    ),
    (
        replace("records.jsonl", '{\\"total\\": 3', '{\\"total\\": 9'),
        "case b2: the output was edited",
    ),
    (replace("records.jsonl", '"wrong"', '"correct"'), "case b2: the grade does not follow"),
    (replace("records.jsonl", '"labels": []', '"labels": ["x"]'), "case a1: the grade does not"),
    (replace("records.jsonl", "7 - 5", "7 - 4"), "case b2: the request's prompt"),
    (replace("records.jsonl", '"integer"', '"number"'), "case a1: the request's schema"),
    (replace("records.jsonl", '"seed": 42', '"seed": 1'), "a setting is not the suite's: seed"),
    (replace("suite/instructions.md", "sum", "total"), "instructions.md: it has changed"),
    (replace("suite/cases.jsonl", '"total": 2', '"total": 3'), "case b2: its expected answer"),
    (replace("suite/suite.toml", "seed = 42", "seed = 1"), "the setting seed has changed"),
    (replace("manifest.json", '"seed": 42', '"seed": 1'), "edited after it was frozen"),
    (replace("run.json", '"model": "model"', '"model": "other"'), "run.json: its model"),
    (replace("run.json", '"elsewhere"', '"harness"'), "run.json: its model"),
    (replace("run.json", '"applied": {}', '"applied": {"seed": 1}'), "setting.seed"),
    (
        replace("summary.json", '"passed": 4', '"passed": 5'),
        "score.passed (expected 4; observed 5)",
    ),
    (replace("records.jsonl", '{"case": "b1"', '{"case" "b1"'), "line 3: it is not valid JSON"),
    (records(lambda rows: rows[:3] + rows[4:]), "case b2: a dropped record"),
    (records(lambda rows: [*rows, rows[0]]), "line 6, case a1: a doubled record"),
    (records(lambda rows: [*rows, rows[0] | {"case": "z"}]), "case z: a foreign record"),
    (records(from_another_run), "case b2: a foreign record"),
    (lambda run: (run / "summary.json").unlink(), "summary.json is missing"),
    (lambda run: (run / "run.json").unlink(), "no run.json"),
]


@pytest.mark.parametrize(("edit", "named"), EDITS, ids=[named for _, named in EDITS])
def test_an_edit_is_named_even_with_the_checksums_rewritten(harness, run, edit, named):
    edit(run)
    checksum(run)
    assert named in harness("verify", run, status=1).stdout


def test_an_untouched_run_verifies_without_its_suite_and_says_what_that_shows(harness, run):
    Path("suite").rename("gone")
    (run / ".DS_Store").write_text("x")
    assert "model wrote the text (needs --replay)" in harness("verify", run.rename("moved")).stdout


def test_every_finding_is_listed(harness, run):
    for edit, _ in (EDITS[2], EDITS[4], EDITS[14]):
        edit(run)
    (run / "extra.txt").write_text("x")
    (result,) = json.loads(harness("verify", run, "--json", status=1).stdout)["results"]
    places = {finding["where"] for finding in result["findings"]}
    assert {
        "extra.txt",
        "records.jsonl",
        "summary.json",
        "records.jsonl, line 4, case b2",
    } <= places


def test_a_folder_with_nothing_to_verify_is_not_a_pass(harness):
    harness("verify", ".", status=2)


RULES = """
from pathlib import Path
Path("ran").touch()
CHECKS = ("small",)

def assess(case, answer):
    return {"checks": {"small": answer["total"] < 3}}
"""


@pytest.fixture
def foreign(harness):
    run = grade_answers(write_suite("suite", rules=RULES), ANSWERS, "run")
    harness("freeze", "suite", "-o", "m.json")
    Path("ran").unlink()
    return run


@pytest.mark.parametrize("path", ["run", "m.json"])
def test_a_strangers_code_runs_only_when_trusted(harness, foreign, path):
    output = harness("verify", path, status=1).stdout
    assert "ONLY PARTLY CHECKED" in output
    assert "--trust-code" in output
    harness("report", foreign)
    harness("show", foreign, "b2")
    assert not Path("ran").exists()
    harness("verify", path, "--trust-code")
    assert Path("ran").exists()


def test_without_the_code_the_built_in_checks_are_still_regraded(harness, foreign):
    EDITS[2][0](foreign)
    assert "the grade does not follow" in harness("verify", foreign, status=1).stdout


def test_bundled_code_is_trusted_only_while_it_is_unchanged(harness):
    run = grade_answers("payment-verification", {}, "run", status=3)
    assert "--trust-code" not in harness("verify", run, status=3).stdout
    with (run / "suite/rules.py").open("a") as rules:
        rules.write("\nopen('ran', 'w').close()\n")
    assert "--trust-code" in harness("verify", run, status=1).stdout
    assert not Path("ran").exists()


@pytest.mark.parametrize("key", ["stability", "baselines", "format"])
def test_a_summary_must_hold_every_figure_of_its_format(harness, run, key):
    summary = json.loads((run / "summary.json").read_text())
    del summary[key]
    (run / "summary.json").write_text(json.dumps(summary))
    checksum(run)
    assert f"records: {key}" in harness("verify", run, status=1).stdout
    harness("report", run, status=1)


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"format": 2, "diagnostics": 3}, "no such version of the labels"),
        ({"status": "stopped"}, "has no rule for that"),
    ],
)
def test_a_run_cannot_claim_what_its_suite_has_no_place_for(harness, run, change, found):
    forge(run, info=lambda info: info.update(change))
    assert found in harness("verify", run, status=1).stdout


@pytest.mark.parametrize(
    "table",
    [
        "[variants.other]",
        "[shots]\npick = 'random'",
        "[dataset]\nhub = 'a/b'\ncases = '*'\nrows = 5\nlicence = 'MIT'\ncredit = 'nobody'",
    ],
)
def test_a_snapshot_has_no_table_that_the_manifest_does_not_cover(harness, run, table):
    config = run / "suite/suite.toml"
    config.write_text(f"{config.read_text()}\n{table}\n")
    checksum(run)
    assert "it is not a snapshot's" in harness("verify", run, status=1).stdout


def test_the_grading_version_is_read_whatever_the_layout_of_the_manifest(harness, run):
    path = run / "manifest.json"
    manifest = read_json(path)
    path.write_text(json.dumps(manifest))
    checksum(run)
    assert api.verify(run)[0].ok
    # A param can look like the line that a run's reader takes the version from.
    head = '{"params": {\n  "grading_version": 1,\n"x": 0},'
    del manifest["params"]
    path.write_text(head + json.dumps(manifest)[1:])
    checksum(run)
    assert "read under another grading version" in harness("verify", run, status=1).stdout
