"""What earlier releases stored must keep opening. Never regenerate a sample: add a new folder.

samples/release-1 was written by commit 6bda603, and printed.json there is what that commit printed.
Its runs on `openai:` were answered by a scripted server, so that they can be resumed here.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import api
from tests.support.commands import read_json, read_lines
from tests.support.servers import always, scripted_server

SAMPLES = Path(__file__).parents[1] / "samples"
RELEASE = SAMPLES / "release-1"
RUNS = sorted(path.parent for path in SAMPLES.rglob("run.json"))
PRINTED = read_json(RELEASE / "printed.json")


@pytest.fixture
def release(harness, tmp_path):
    """`harness`, in a copy of the sample."""
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    return harness


def within(stored, today):
    """`today` without the keys that were added since `stored` was."""
    if isinstance(stored, dict) and isinstance(today, dict):
        today = today | ({"format": stored["format"]} if "format" in stored else {})
        return {key: within(stored[key], today[key]) for key in stored if key in today}
    if isinstance(stored, list) and isinstance(today, list) and len(stored) == len(today):
        return list(map(within, stored, today))
    return today


def test_a_suite_still_matches_its_signed_manifest():
    sample = SAMPLES / "format-1"
    (result,) = api.verify(sample / "manifest.json", trust_code=True, key=sample / "key.pub")
    assert result.ok, result


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*-[0-9]*")), ids=lambda sample: sample.name)
def test_a_signed_bundle_still_verifies(sample):
    own_rules = sample != RELEASE
    results = api.verify(sample / "bundle", trust_code=own_rules, key=sample / "key.pub")
    assert {result.kind for result in results} >= {"bundle", "run"}
    assert [result for result in results if not result.ok] == []
    subprocess.run([sys.executable, "-I", "-S", "verify.py"], cwd=sample / "bundle", check=True)


def test_manifests_runs_and_sweeps_still_verify_without_trusting_any_code():
    results = api.verify(RELEASE)
    assert {result.kind for result in results} == {"manifest", "run", "sweep", "bundle"}
    assert [result for result in results if result.findings or result.unchecked] == []
    assert all(result.ok for result in results if "unfinished" not in result.path.parts)


@pytest.mark.parametrize("folder", RUNS, ids=lambda run: run.relative_to(SAMPLES).as_posix())
def test_a_run_still_reads_with_its_stored_summary(folder):
    run, stored = api.open_run(folder), read_json(folder / "summary.json")
    assert within(stored, run.summary) == stored
    assert len(list(run.rows())) == len(read_lines(folder / "records.jsonl"))


@pytest.mark.parametrize("command", PRINTED)
def test_a_command_still_prints_the_same_figures(release, command):
    today = json.loads(release(*command.split(), "--json").stdout)
    if today.get("cases_needed"):  # advice, which had less power than it promised
        today["cases_needed"] = PRINTED[command]["cases_needed"]
    for was, now in zip(PRINTED[command].get("runs", ()), today.get("runs", ()), strict=True):
        # Attempts inside another sweep were not looked for then.
        now["other_attempts"] = [a for a in now["other_attempts"] if a in was["other_attempts"]]
    assert within(PRINTED[command], today) == PRINTED[command]


def test_everything_can_be_published_again(release):
    sources = "runs", "sweep", "unfinished/run", SAMPLES / "format-1/bundle"
    release("publish", *sources, "--allow-incomplete", "--trust-code", "-o", "again")
    release("verify", "again", "--trust-code")


@pytest.mark.parametrize("suite", ["western", "brackets"])
def test_a_manifest_still_runs_under_its_own_digest(release, suite):
    manifest, run = f"manifests/{suite}.json", {"western": "ollama"}.get(suite, suite)
    rows = [
        {"case": row["case"], "text": row["generation"]["text"]}
        | {"finish": row["generation"]["finish"]}
        for row in read_lines(f"runs/{run}/records.jsonl")
    ]
    Path("responses.jsonl").write_text("\n".join(map(json.dumps, rows)))
    summary = api.grade(manifest, "responses.jsonl", "again").summary
    assert summary["manifest"] == read_json(manifest)["digest"]
    assert summary["score"] == read_json(f"runs/{run}/summary.json")["score"]


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        ("run suites/western -m openai:stops", "run"),
        ("run payment-verification --limit 2 -m openai:stops", "bundled"),
        ("sweep suites/western -m openai:large -m openai:stops", "sweep"),
    ],
)
def test_what_was_unfinished_on_a_server_resumes(release, command, folder):
    out = Path("unfinished", folder)
    before = {path: path.read_bytes() for path in out.rglob("records.jsonl")}
    with scripted_server(always('{"town": "Porto"}')) as url:
        options = "--set", "constrain=false", "--host", url, "--out", out, "--resume"
        release(*command.split(), *options)
    release("verify", out)
    assert all(path.read_bytes().startswith(kept) for path, kept in before.items())
    assert any(path.read_bytes() != kept for path, kept in before.items())


def test_a_windows_1252_suite_still_reads_as_it_was_frozen():
    towns = [case.expected["town"] for case in api.load_suite(RELEASE / "suites/western").cases]
    assert towns == ["Malmö", "Porto", "Köln"]
    assert api.verify(RELEASE / "manifests/western.json")[0].ok
