"""Which cases of two runs count as the same case."""

import pytest

from harness import api
from tests.support.commands import grade_answers, write_suite
from tests.support.scores import printed, printed_json

NAMES = ["refund", "late", "double", "lost", "wrong-size", "no-receipt"]


def run_of(out, numbers, *, ids=None, wording="q", expected=str):
    """Cases numbered by their rows. A question is answered rightly if its number is even."""
    ids = ids or [str(row) for row in range(1, len(numbers) + 1)]
    rows = list(zip(ids, numbers, strict=True))
    cases = [{"id": i, "input": f"{wording}{n}", "expected": expected(n)} for i, n in rows]
    answers = {i: "none" if n % 2 else expected(n) for i, n in rows}
    return grade_answers(write_suite(f"{out}.suite", cases, None), answers, out)


def test_the_same_rows_in_another_order_have_no_flips(harness):
    found = api.compare(run_of("a", range(1, 81)), run_of("b", range(80, 0, -1)))
    assert (found.paired, found.cases, found.verdict) == (True, 80, "equivalent")
    assert not any(found.flips.plain().values())
    assert found.manifest_differences == ["cases with another id: 80", "the order of the cases"]


@pytest.mark.parametrize("expected", [str, lambda n: "yes"], ids=["own answers", "one answer"])
@pytest.mark.parametrize("prefix", ["", "q-"])
def test_unrelated_rows_with_the_same_numbers_are_not_paired(harness, expected, prefix):
    ids = [f"{prefix}{row}" for row in range(80)]
    run_of("a", range(1, 81), ids=ids, expected=expected)
    run_of("b", range(101, 181), ids=ids, expected=expected)
    found = printed_json("compare", "a", "b")
    assert (found["paired"], found["test"], found["verdict"]) == (False, "fisher", "inconclusive")
    assert "add --pair-by-id" in printed("compare", "a", "b")
    assert printed_json("compare", "a", "b", "--pair-by-id")["cases"] == 80
    harness("compare", "a", "b", "--pair-by-id", "--unpaired", status=2)


def test_a_row_put_in_front_shifts_no_pair(harness):
    found = api.compare(run_of("a", range(1, 11)), run_of("b", range(11)))
    assert (found.cases, found.differing) == (10, 0)


def test_rows_that_were_replaced_are_left_out_and_a_reworded_one_is_not(harness):
    run_of("a", range(10))
    assert api.compare("a", run_of("b", [*range(7), 20, 21, 22])).cases == 7
    same = {"expected": lambda n: str(n % 100)}
    assert api.compare("a", run_of("c", [*range(9), 109], **same)).cases == 10


def test_cases_with_names_stay_paired_when_all_are_reworded(harness):
    run_of("a", range(6), ids=NAMES)
    assert api.compare("a", run_of("b", range(6), ids=NAMES, wording="question ")).cases == 6
    assert not api.compare("a", run_of("c", range(10, 16), ids=NAMES)).paired


def test_a_bundled_paraphrase_is_paired_with_its_original(harness):
    answers = dict.fromkeys(api.load_suite("payment-verification").cases.ids, "{}")
    grade_answers("payment-verification", answers, "a")
    grade_answers("payment-verification", answers, "b", "--param", "wording=paraphrase")
    found = api.compare("a", "b")
    assert (found.paired, found.cases) == (True, 24)
