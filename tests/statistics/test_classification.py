import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_recall_fscore_support

from harness.statistics.classification import count_labels, macro_f1
from harness.statistics.intervals import wilson

LABELS = st.sampled_from("abcde")


@given(st.lists(st.tuples(LABELS, LABELS | st.none()), min_size=1, max_size=40))
def test_the_figures_are_scikit_learns(answers):
    found = count_labels(answers)
    truth, said = [e for e, _ in answers], [a or "no label" for _, a in answers]
    options = {"labels": list(found), "zero_division": 0}
    assert set(found) == {*truth, *said} - {"no label"}
    ours = [(c.precision or 0, c.recall or 0, c.f1, c.expected) for c in found.values()]
    theirs = zip(*precision_recall_fscore_support(truth, said, **options), strict=True)
    assert ours == [pytest.approx(row) for row in theirs]
    value, (low, high) = macro_f1([[answer] for answer in answers], len(answers))
    assert value == pytest.approx(f1_score(truth, said, average="macro", **options))
    assert 0 <= low <= value <= high <= 1 + 1e-12
    assert low < high


def test_a_perfect_score_is_only_as_sure_as_its_rare_labels_allow():
    def low(common, rare):
        answers = [("a", "a")] * common + [("b", "b")] * rare
        return macro_f1([[answer] for answer in answers], len(answers))[1][0]

    assert low(50, 50) == pytest.approx(wilson(1, 100)[0])
    assert low(98, 2) < wilson(1, 8)[0]


def test_repeats_and_copies_of_a_case_do_not_narrow_the_interval():
    answers = [("a", "a")] * 9 + [("a", "b")] * 3 + [("b", "b")] * 6 + [("b", None)] * 2
    low, high = macro_f1([[answer] for answer in answers], 20)[1]
    repeated = [[answer] * 4 for answer in answers]
    assert macro_f1(repeated, 20)[1] == pytest.approx((low, high))
    copied = macro_f1(repeated, 80)[1]
    assert copied[0] <= low < high <= copied[1]


@pytest.mark.parametrize(
    ("labels", "cases", "skew", "alike"),
    [
        (2, 24, 0, 1),
        (2, 200, 3, 1),
        (4, 60, 1, 1),
        (4, 120, 1, 3),
        (10, 300, 1, 1),
        (77, 770, 0, 1),
        (77, 385, 0, 1),
    ],
)
def test_the_interval_of_macro_f1_covers(labels, cases, skew, alike):
    """Label k is expected in proportion to 1 / k^skew. Groups of `alike` cases get one answer."""
    rng, trials, covered = random.Random(labels + cases), 300, []
    for right in (0.5, 0.9):
        chances = Counter()
        for k in range(labels):
            share = (k + 1) ** -skew
            chances[k, k] += share * right
            for step in (1, labels - 1):
                chances[k, (k + step) % labels] += share * (1 - right) / 2
        seen = [sum(p * cell.count(k) for cell, p in chances.items()) for k in range(labels)]
        truth = sum(2 * chances[k, k] / seen[k] for k in range(labels)) / labels
        draws = (
            rng.choices(list(chances), list(chances.values()), k=cases // alike)
            for _ in range(trials)
        )
        ends = (macro_f1([[cell] * alike for cell in drawn], cases)[1] for drawn in draws)
        covered.append(sum(low <= truth <= high for low, high in ends) / trials)
    print(f"covered {min(covered):.3f} to {max(covered):.3f}")
    assert min(covered) >= 0.91
