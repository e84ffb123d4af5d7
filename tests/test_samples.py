"""What earlier releases stored must keep opening. Never regenerate a sample: add a new folder."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import api
from harness.store.reader import find_runs
from tests.support.commands import read_json

SAMPLES = sorted(Path(__file__).with_name("samples").iterdir())
pytestmark = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)


def test_the_suite_still_matches_its_signed_manifest(sample):
    (result,) = api.verify(sample / "manifest.json", trust_code=True, key=sample / "key.pub")
    assert result.ok, result


def test_the_signed_bundle_still_verifies_with_its_runs_and_sweep(sample):
    results = api.verify(sample / "bundle", trust_code=True, key=sample / "key.pub")
    assert {result.kind for result in results} == {"bundle", "sweep", "run"}
    assert [result for result in results if result.findings or result.unchecked] == []
    subprocess.run([sys.executable, "-I", "-S", "verify.py"], cwd=sample / "bundle", check=True)


def test_every_run_still_reads_with_its_stored_summary(sample):
    runs = list(map(api.open_run, find_runs(sample)))
    assert {run.summary["status"] for run in runs} == {"complete", "unavailable"}
    for run in runs:
        assert run.summary == read_json(run.folder / "summary.json")
        assert len(list(run.rows())) == len(
            (run.folder / "records.jsonl").read_bytes().splitlines()
        )
