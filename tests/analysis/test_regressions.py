"""The gates of `compare`."""

import pytest

from harness import api
from tests.support.scores import scored_run, sums


def test_a_case_that_breaks_fails_though_another_heals_and_is_named_with_its_input(harness):
    scored_run("a", "1101")
    added = sums(2, start=50, prefix="new")
    renumbered = [case | {"id": f"r{n}"} for n, case in enumerate(added + sums(4))]
    scored_run("b", "001011", cases=renumbered, instructions="Add up, please.")
    said = harness("compare", "a", "b", "--fail-on-flip", status=1).stderr
    assert "1 case went from right to wrong" in said
    assert 'case r3 (wrong) input: "1 + 0" expected: {"total": 1,' in " ".join(said.split())
    assert '{"total": 1001,' in said and "r0" not in said


def test_cases_that_heal_stay_wrong_or_are_new_fail_nothing(harness):
    runs = scored_run("a", "100"), scored_run("b", "1120")
    harness("compare", *runs, "--fail-on-flip", "--fail-if-worse")
    assert not api.compare_report(*runs, fail_on_flip=True).failures


def test_a_case_that_is_right_less_often_has_broken(harness):
    runs = scored_run("a", "11", "11"), scored_run("b", "11", "10")
    [failure] = api.compare_report(*runs, fail_on_flip=True).failures
    assert "case c1" in failure and "c0" not in failure


@pytest.mark.parametrize(
    ("first", "cases", "options", "why"),
    [
        ("11111", None, ["--fail-if-worse"], "--fail-on-flip fails when"),
        ("1" * 5 + "0" * 95, None, ["--fail-if-worse"], "passes 5 of"),
        ("1" * 10, sums(10, paired=True), ["--fail-if-worse"], "passes 5 of"),
        ("111", None, ["--fail-if-worse", "--unpaired"], "even a score of 0"),
        ("000", None, ["--fail-on-flip"], "passes none"),
        ("111", None, ["--fail-on-flip", "--unpaired"], "needs paired cases"),
    ],
)
def test_a_gate_that_could_never_fail_is_refused(harness, first, cases, options, why):
    runs = scored_run("a", first, cases=cases), scored_run("b", "0" * len(first), cases=cases)
    assert why in " ".join(harness("compare", *runs, *options, status=2).stderr.split())


def test_the_smallest_gates_that_can_fail_do(harness):
    harness(
        "compare", scored_run("a", "1" * 6), scored_run("b", "0" * 6), "--fail-if-worse", status=1
    )
    runs = scored_run("c", "1111"), scored_run("d", "0000", cases=sums(4, start=9))
    harness("compare", *runs, "--fail-if-worse", status=1)
    assert "share no case" in harness("compare", *runs, "--fail-on-flip", status=2).stderr


@pytest.mark.parametrize("gate", ["0", "score=0", "even=0"])
def test_a_least_rate_of_nothing_is_refused(harness, gate):
    said = harness("report", scored_run("a", "10"), "--min-score", gate, status=2).stderr
    assert "could never fail" in said


def test_a_row_has_its_input_and_the_answer_as_it_was_read(harness):
    row = next(api.open_run(scored_run("a", "0")).rows())
    assert (row["input"], row["answer"]) == ("0 + 0", {"total": 1000, "even": True})
