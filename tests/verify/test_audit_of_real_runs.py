"""Whole runs of payment-verification that other arithmetic wrote, honest and forged.

tests/samples/audit has two runs that release 1 made on a processor with AVX2.
"""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from benchmarks.audit import Judge, swaps, with_answer
from harness.run.folder import Run
from harness.verify.rounding import audit
from tests.support.commands import invoke, read_lines
from tests.support.forgery import forge
from tests.support.weights import SMALL_MODEL

SAMPLES = Path(__file__).parents[1] / "samples" / "audit"
HONEST = Run(SAMPLES / "135M")

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("kept_open")]


def verdict(run, *options, status=0):
    output = invoke("verify", run, "--replay", "--json", *options, status=status).stdout
    return json.loads(output)["results"][0]["replay"]["verdict"]


def by_case(run):
    return sorted(run.records(), key=lambda record: record.case)


def problems(records, level="Q8_0"):
    def judge(arithmetic):
        return nullcontext(Judge(f"{SMALL_MODEL}:{level}", arithmetic, {}, threads=1))

    found = audit(HONEST.info.identity, judge, lambda: records).findings()
    return " ".join(finding.problem for finding in found)


def test_a_run_of_release_1_passes():
    assert verdict(HONEST.folder, "--allow-rounding") in ("consistent", "identical")


def test_three_swapped_answers_among_24_fail():
    assert "below the best allowed one" in problems(next(swaps(by_case(HONEST))))


def test_another_models_answers_fail():
    forged = map(with_answer, by_case(HONEST)[:4], by_case(Run(SAMPLES / "360M")))
    assert "below the best allowed one" in problems(list(forged))


def test_another_quantizations_answers_fail():
    assert "log-probabilities are not those" in problems(by_case(HONEST)[:4], "Q4_K_M")


@pytest.mark.slow
@pytest.mark.parametrize(("model", "server"), [("ollama:smol", "ollama"), ("openai:smol", "llama")])
def test_a_servers_run_passes_and_fails_once_an_answer_is_swapped(
    harness, gguf, request, model, server
):
    where = "--host", request.getfixturevalue(server).url, "--threads", 1, "--out", "run"
    harness(
        "run", "payment-verification", "-m", model, "--limit", 3, "--set", "context=1024", *where
    )
    options = "--allow-rounding", "-m", gguf("Q8_0")
    assert verdict("run", *options) in ("consistent", "identical")

    def right_answer(generation, case):
        generation.update(text=json.dumps(case.expected), tokens=None, finish="stop")

    assert not all(r["grade"]["outcome"] == "correct" for r in read_lines("run/records.jsonl"))
    assert verdict(forge("run", generation=right_answer), *options, status=1) == "failed"
