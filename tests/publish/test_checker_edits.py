"""verify.py finds every edit that a released one does. That one has a grader of its own."""

import copy
import json
import runpy
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from harness.base.errors import BadInput
from harness.publish.script import verify_script
from harness.run.record import Record
from tests.support.commands import read_lines, write_lines

SAMPLES = Path(__file__).parents[1] / "samples"
BUNDLE = SAMPLES / "release-2" / "bundle"
RUNS = sorted(
    path.parent.relative_to(BUNDLE).as_posix() for path in BUNDLE.glob("runs/*/*/run.json")
)
OUTCOMES = ["correct", "wrong", "malformed", "refused", "truncated", "measured"]


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    path = tmp_path_factory.mktemp("script") / "verify.py"
    path.write_text(verify_script(), encoding="utf-8")
    return path


def finder(script):
    """Whether that script finds fault with a run whose checksums were rewritten."""
    check_run = runpy.run_path(str(script))["check_run"]
    check_run.__globals__["check_hashes"] = lambda folder: ()

    def finds(run):
        try:
            return any(check_run(run, []))
        except Exception:  # which its main() reports as a finding
            return True

    return finds


def edits(value):
    """`value` with one part changed or left out, in every way."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for part in edits(value[key]):
                edited = copy.copy(value)
                edited[key] = part
                yield edited
            edited = copy.copy(value)
            del edited[key]
            yield edited
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, str):
        yield from set(OUTCOMES) - {value} if value in OUTCOMES else [f"{value}x"]
    else:
        yield (value or 0) + 1


def forged_records(records):
    """Each edit of a record, and each swap of two outputs, under a fresh digest."""
    for n, record in enumerate(records):
        swaps = (record | {"generation": other["generation"]} for other in records)
        for edited in (*edits(record), *swaps):
            with suppress(BadInput):
                edited = edited | {"digest": Record.parse(edited, "the test").content_digest()}
            yield [*records[:n], edited, *records[n + 1 :]]


@pytest.mark.parametrize(
    "bundle", sorted(SAMPLES.glob("*/bundle")), ids=lambda path: path.parent.name
)
def test_it_passes_the_runs_of_every_release(script, bundle):
    finds = finder(script)
    assert not [path for path in bundle.rglob("run.json") if finds(path.parent)]


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_it_finds_every_edit_that_the_released_script_finds(script, tmp_path, name):
    finds, released = finder(script), finder(BUNDLE / "verify.py")
    run, found = shutil.copytree(BUNDLE / name, tmp_path / "run"), 0
    assert not (finds(run) or released(run))
    for path in sorted(run.rglob("*.json*")):
        original = path.read_bytes()
        rows = read_lines(path) if path.suffix == ".jsonl" else [json.loads(original)]
        for edited in forged_records(rows) if path.stem == "records" else edits(rows):
            write_lines(path, edited)
            if finds(run):
                found += 1
            else:
                assert not released(run), (path.name, edited)
        path.write_bytes(original)
    assert found > 50
