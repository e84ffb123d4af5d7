import random
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest, fisher_exact

from harness.statistics.intervals import paired_interval
from harness.statistics.significance import (
    fisher,
    holm,
    sign_flip,
    smallest_detectable,
)


@given(st.lists(st.integers(-7, 7), max_size=10))
def test_the_sign_flip_test_equals_trying_every_sign(differences):
    sums = [sum(signed) for signed in product(*((d, -d) for d in differences))]
    extreme = sum(abs(total) >= abs(sum(differences)) for total in sums)
    assert sign_flip(differences) == pytest.approx(extreme / len(sums), rel=1e-12)


@pytest.mark.parametrize(("won", "lost"), [(30, 11), (700, 600), (25_300, 24_700)])
def test_with_flips_of_one_size_it_is_mcnemars_exact_test(won, lost):
    expected = binomtest(won, won + lost).pvalue
    assert sign_flip([3] * won + [-3] * lost) == pytest.approx(expected, rel=1e-9)


def test_it_stays_exact_for_many_clusters_of_two_sizes():
    differences = [1] * 15_200 + [-1] * 14_800 + [2] * 10_050 + [-2] * 9_950
    twos = np.arange(20_001)
    tail = binom.pmf(twos, 20_000, 0.5) @ binom.cdf(14_800 + 2 * 9_950 - 2 * twos, 30_000, 0.5)
    assert sign_flip(differences) == pytest.approx(2 * tail, rel=1e-9)


def test_an_overwhelming_difference_has_a_p_value_above_zero():
    assert sign_flip([1] * 5000) == 1e-100


@pytest.mark.parametrize("clusters", [12, 200])
def test_the_paired_test_holds_its_level_where_counting_cases_does_not(clusters):
    """Two equally good models, each of which finds some clusters easy and others hard."""
    rng, trials = random.Random(clusters), 600
    by_cluster = by_case = 0
    for _ in range(trials):
        flips = []
        for n in range(clusters):
            one, other = rng.choices([0.1, 0.95], k=2)
            flips.append([(rng.random() < one) - (rng.random() < other) for _ in range(2 + n % 4)])
        by_cluster += sign_flip(map(sum, flips)) <= 0.05
        by_case += sign_flip(flip for cluster in flips for flip in cluster) <= 0.05
    print(f"by cluster {by_cluster / trials:.3f}; by case {by_case / trials:.3f}")
    assert 0.005 < by_cluster / trials <= 0.065  # 0.05, and the simulation's own error
    assert by_case / trials > 0.1


def test_holm_corrects_step_by_step_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm([0.6, 0.7]) == [1, 1]


def test_no_difference_is_detectable_with_fewer_than_six_clusters():
    assert sign_flip([2] * 5) > 0.05 >= sign_flip([1] * 6)
    assert smallest_detectable(5, 100) is None
    assert smallest_detectable(12, 24) == 0.25


@pytest.mark.parametrize("among", [1, 6])
def test_several_intervals_together_call_a_true_loss_equivalent_one_time_in_forty(among):
    """Every variant is worse by just the margin."""
    draws = np.random.default_rng(1).multinomial(200, [0.05, 0.15, 0.8], (1500, among)).tolist()
    ends = cache(
        lambda *n: paired_interval([(1, 1)] * n[0] + [(-1, 1)] * n[1] + [(0, 1)] * n[2], among)[1]
    )
    wrong = sum(any(ends(*draw)[0] >= -0.1 for draw in trial) for trial in draws) / len(draws)
    print(f"wrongly within the margin: {wrong:.3f}")
    assert wrong <= 0.033  # 0.025, and the simulation's own error


@given(st.data(), st.sampled_from([1, 2, 12, 60, 3000, 50_000]), st.sampled_from([1, 12, 50_000]))
def test_fishers_test_is_scipys(data, one, other):
    first = data.draw(st.integers(0, one)), one
    near = first[0] * other // one + data.draw(st.integers(-300, 300) | st.integers(-3, 3))
    second = max(0, min(other, near)), other
    expected = fisher_exact([[passed, total - passed] for passed, total in (first, second)]).pvalue
    assert fisher(first, second) == pytest.approx(max(expected, 1e-100), rel=1e-8)
