"""Damaged files give a clear error: no traceback, hang or runaway memory.

Each test makes its own files. HARNESS_FUZZ=20 runs twenty times as many seeded mutations.
"""

import json
import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from harness.api import check, freeze, load_suite
from harness.base.errors import HarnessError
from harness.base.generation import Generation
from harness.run.checksums import file_digests, format_checksums
from tests.support.commands import CASES, grade_answers, right_answers, write_suite
from tests.support.damage import RICH_CASES, SCALE, mutated, mutations, rich_suite
from tests.support.tables import FORMATS, encode

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "name", [*(f"cases.{kind}" for kind in FORMATS), "suite.toml", "schema.json", "prompt.j2"]
)
def test_a_damaged_suite_is_refused_or_else_runs_and_verifies(harness, name):
    folder = rich_suite("s", name.partition(".")[2] if name.startswith("cases") else "jsonl")
    refused = 0
    for seed in mutations(folder / name, 40):
        try:
            check(folder)
            freeze(folder, out="manifest.json")
        except HarnessError:
            refused += 1
        else:
            answers = right_answers(case.plain() for case in load_suite(folder).cases)
            harness("verify", grade_answers(folder, answers, f"run{seed}"))
    assert refused


@pytest.mark.parametrize("kind", FORMATS)
def test_init_on_a_damaged_table_ends_clearly(harness, kind):
    (table := Path(f"table.{kind}")).write_bytes(encode(RICH_CASES, kind))
    for seed in mutations(table, 15):
        status = harness("init", f"s{seed}", "--from", table, status=None).exit_code
        assert (status, Path(f"s{seed}").exists()) in ((0, True), (2, False))
        with suppress(HarnessError):
            check(f"s{seed}")


@pytest.mark.parametrize("free_text", [False, True])
def test_any_reply_gets_an_outcome(tmp_path, free_text):
    if free_text:
        toml = "[grading]\nextract = 'total.: (.*?),'\ncompare = 'number'"
        write_suite(tmp_path, [CASES[0] | {"expected": "4"}], None, toml)
    suite = load_suite(tmp_path if free_text else rich_suite(tmp_path))
    grader, outcomes = suite.grader, set()
    for seed in range(1000 * SCALE):
        rng = random.Random(seed)
        reply = mutated(json.dumps(RICH_CASES[0]["expected"]).encode(), ".json", rng)
        finish = rng.choice(["stop", "stop", "length", "unknown"])
        generation = Generation(text=reply.decode(errors="replace"), finish=finish)
        outcomes.add(grader.grade(suite.cases["a1"], [generation]).outcome)
    assert outcomes == {"correct", "wrong", "malformed", "truncated"}


@pytest.mark.parametrize(
    "reply", ["[" * 10**6, '{"a":' * 10**5, "9" * 10**6, '"\\' * 10**6], ids=len
)
def test_a_huge_reply_is_malformed(tmp_path, reply):
    suite = load_suite(write_suite(tmp_path))
    grade = suite.grader.grade(suite.cases["a1"], [Generation(text=reply, finish="stop")])
    assert grade.outcome == "malformed"


def test_damaged_responses_end_clearly(harness):
    grade_answers(write_suite("s"), right_answers(), "run")
    for seed in mutations(responses := Path("run.responses.jsonl"), 40):
        options = ("--responses", responses, "--name", "m", "--out", f"run{seed}")
        status = harness("grade", "s", *options, status=None).exit_code
        assert (status, Path(f"run{seed}").exists()) in ((0, True), (2, False), (3, True))


@pytest.mark.parametrize(
    "name",
    [
        *("run.json", "manifest.json", "records.jsonl", "summary.json", "SHA256SUMS"),
        *("suite/suite.toml", "suite/schema.json", "suite/cases.jsonl"),
    ],
)
def test_a_damaged_run_is_a_finding_or_an_error(harness, name):
    answers = right_answers(RICH_CASES) | {"c": "no"}
    run = grade_answers(rich_suite("s"), answers, "run")
    shutil.copytree(run, "intact")
    noticed = 0
    for seed in mutations(run / name, 20):
        if name != "SHA256SUMS":  # rewritten, so that the damage gets further
            (run / "SHA256SUMS").write_text(format_checksums(file_digests(run)), "utf-8")
        noticed += harness("verify", run, status=None).exit_code != 0
        command = [("report", run), ("show", run), ("compare", run, "intact")][seed % 3]
        assert harness(*command, status=None).exit_code in (0, 1, 2, 3)
    assert noticed
