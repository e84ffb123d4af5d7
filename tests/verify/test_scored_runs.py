"""Replay and audit of likelihood runs, on the real model."""

import shutil
from contextlib import nullcontext

import pytest

from benchmarks.audit import Judge
from harness import api
from harness.run.folder import Run
from harness.verify.rounding import audit
from tests.support.forgery import forge
from tests.support.weights import SMALL_MODEL

pytestmark = pytest.mark.usefixtures("kept_open")

CHOICES = ["a cup of tea", "an old oak tree", "the morning train", "nothing at all"]
CASES = [
    {"id": verb, "input": f"She {verb}", "choices": CHOICES, "expected": n % 4}
    for n, verb in enumerate(["poured", "climbed", "boarded", "said", "drank", "felled"])
]


def scored(folder, **options):
    settings = {"method": "likelihood", "chat": False}
    suite = api.build_suite("verbs", None, CASES, settings=settings)
    run = api.run(suite, f"{SMALL_MODEL}:Q8_0", out=folder, threads=1, **options)
    return Run(run.folder)


@pytest.fixture(scope="module")
def portable(tmp_path_factory):
    return scored(tmp_path_factory.mktemp("scored") / "run")


@pytest.fixture(scope="module")
def rounded(tmp_path_factory):
    return scored(tmp_path_factory.mktemp("scored") / "run", arithmetic="llama.cpp")


def replay(folder, **options):
    [result] = api.verify(folder, replay=True, threads=1, **options)
    return result.replay["verdict"], " ".join(finding.problem for finding in result.findings)


def nudge(by):
    def change(generation, case):
        generation["choices"][case.expected]["logprob"] += by

    return change


def test_the_model_beats_a_constant_answer_and_repeats_itself(portable):
    assert portable.totals.score.passed > portable.totals.baselines.answer.passed
    assert replay(portable.folder) == ("identical", "")


def test_a_millionth_of_a_nat_fails_a_portable_run(portable, tmp_path):
    copy = forge(shutil.copytree(portable.folder, tmp_path / "run"), generation=nudge(1e-6))
    verdict, problems = replay(copy)
    assert verdict == "failed" and "does not repeat" in problems


def elsewhere(run, folder, generation):
    """The run as if another build had made it."""

    def other_build(info):
        info["identity"]["runtime_version"] = "llama-cpp-python 0.3.1"

    return forge(shutil.copytree(run.folder, folder), other_build, generation)


def test_other_rounding_is_consistent(rounded, portable, tmp_path):
    theirs = {record.case: record.generation.plain()["choices"] for record in portable.records()}
    copy = elsewhere(rounded, tmp_path / "run", lambda g, case: g.update(choices=theirs[case.id]))
    assert replay(copy, allow_rounding=True) == ("consistent", "")


def test_a_lifted_right_answer_or_another_token_count_fails_the_audit(rounded, tmp_path):
    verdict, problems = replay(elsewhere(rounded, tmp_path / "lifted", nudge(3)))
    assert verdict == "failed" and "are not those of these weights" in problems
    shorter = elsewhere(rounded, tmp_path / "count", lambda g, _: g["choices"][0].update(tokens=1))
    assert "other tokens" in replay(shorter)[1]


def test_another_quantizations_scores_fail_the_audit(rounded):
    def judge(arithmetic):
        return nullcontext(Judge(f"{SMALL_MODEL}:Q4_K_M", arithmetic, {}, threads=1))

    assert any(audit(rounded.info.identity, judge, rounded.records).findings())
