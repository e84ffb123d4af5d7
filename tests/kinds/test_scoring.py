"""Log-probabilities are graded as the literature grades them."""

from math import log

import pytest

from harness import api
from harness.base.generation import Generation, Scored
from harness.kinds.choice import shares
from tests.support.commands import write_suite
from tests.support.grading import (
    LIKELIHOOD,
    PERPLEXITY,
    QUESTIONS,
    TEXTS,
    assert_alike,
    scored_run,
)

NORMALIZED = LIKELIHOOD + '[grading]\nscore = ["acc_norm"]\n'


def load(folder, case, toml):
    suite = api.load_suite(
        write_suite(folder, [{"id": "x", "input": "Q _ end"} | case], None, toml)
    )
    return suite, suite.cases["x"]


def scores(*logprobs):
    return [Scored(logprob=float(logprob), tokens=3) for logprob in logprobs]


def grade(folder, case, logprobs, toml=LIKELIHOOD):
    """The copied grader must agree."""
    suite, case = load(folder, case, toml)
    generation = Generation(text="", finish="stop", choices=scores(*logprobs) or None)
    return assert_alike(suite, case, [generation.plain()])


@pytest.mark.parametrize(
    ("choices", "logprobs", "acc", "acc_norm"),
    [
        (["no", "certainly"], [-3, -9], 0, 1),
        (["a", "b", "c"], [-2, -1, -1], 1, 1),  # a tie goes to the first
        (["ab", "abcd"], [-1, -2], 0, 0),  # and so does one per character
        (["éé", "abc"], [-2.1, -3], 0, 1),  # by bytes, the first would win
        (["a", "bb"], [-1, -1.8], 0, 1),  # with the space before each counted, the first would
        (["a", "b"], [0, -1], 0, 0),
    ],
)
def test_acc_takes_the_likeliest_choice_and_acc_norm_the_likeliest_per_character(
    tmp_path, choices, logprobs, acc, acc_norm
):
    for expected in range(len(choices)):
        case = {"choices": choices, "expected": expected}
        plain, normalized = (grade(tmp_path, case, logprobs, t) for t in (LIKELIHOOD, NORMALIZED))
        checks = {"acc": expected == acc, "acc_norm": expected == acc_norm}
        assert plain.checks == normalized.checks == checks
        assert [g.outcome == "correct" for g in (plain, normalized)] == list(checks.values())


def test_after_a_blank_the_choices_length_does_not_count(tmp_path):
    case = {"choices": ["no", "certainly"], "expected": 0}
    result = grade(tmp_path, case, [-3, -9], LIKELIHOOD + '[prompt]\nblank = "_"')
    assert result.checks == {"acc": True, "acc_norm": True}


def test_an_accepted_choice_is_right(tmp_path):
    case = {"choices": ["a", "b", "c"], "expected": "a", "accept": ["c"]}
    assert grade(tmp_path, case, [-2, -3, -1]).outcome == "correct"
    assert grade(tmp_path, case, [-2, -1, -3]).outcome == "wrong"


@pytest.mark.parametrize("logprobs", [[], [-1], [-1, -2, -3]])
def test_another_number_of_scores_than_of_choices_is_no_answer(tmp_path, logprobs):
    result = grade(tmp_path, {"choices": ["a", "b"], "expected": 0}, logprobs)
    assert (result.outcome, result.labels) == ("malformed", ["no_logprobs"])
    assert result.checks == {"acc": False, "acc_norm": False}


def test_a_text_is_measured_and_neither_passes_nor_fails(tmp_path):
    result = grade(tmp_path, {"input": "Até já"}, [-7.12345678], PERPLEXITY)
    assert (result.outcome, result.checks) == ("measured", {})
    assert result.measures == {"logprob": -7.123457, "tokens": 3, "words": 2, "bytes": 8}
    assert grade(tmp_path, {"input": "Até já"}, [], PERPLEXITY).outcome == "malformed"


def test_shares_hold_for_choices_too_unlikely_for_a_float():
    assert shares(scores(-5000, -5000 - log(3))) == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(("toml", "lead"), [(LIKELIHOOD, 1), (NORMALIZED, 1.5)])
def test_the_lead_is_the_least_that_one_choice_must_move(tmp_path, toml, lead):
    suite, case = load(tmp_path, {"choices": ["ab", "abcd"], "expected": 0}, toml)
    generation = Generation(text="", finish="stop", choices=scores(-4, -5))
    assert suite.kind.margins(suite, case.id, [generation]) == pytest.approx([lead])


@pytest.mark.parametrize(("toml", "passed"), [(LIKELIHOOD, 1), (NORMALIZED, 2)])
def test_a_run_counts_both_checks_and_scores_the_one_that_its_suite_names(tmp_path, toml, passed):
    run = scored_run(tmp_path, QUESTIONS, toml)
    assert {name: c["passed"] for name, c in run.summary["checks"].items()} == {
        "acc": 1,
        "acc_norm": 2,
    }
    assert run.summary["score"]["passed"] == passed
    assert run.summary["baselines"]["answer"] == {"passed": 2, "total": 3, "value": 1}
    assert [row["chosen"] for row in run.rows()] == [passed - 1, 0, 0]
    assert api.verify(run.folder)[0].ok


def test_a_run_of_texts_has_a_perplexity_and_no_score(tmp_path):
    run = scored_run(tmp_path, TEXTS, PERPLEXITY)
    figures = run.summary["perplexity"]
    assert (run.summary["score"], figures["logprob"], figures["bytes"]) == (None, -12, 26)
    assert figures["bits_per_byte"]["value"] == pytest.approx(12 / 26 / log(2), rel=1e-5)
    assert [row["correct"] for row in run.rows()] == [None, None]
    assert api.verify(run.folder)[0].ok
