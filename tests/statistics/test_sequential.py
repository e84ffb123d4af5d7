"""The rule for stopping early, against its definition and in seeded simulations."""

from collections import Counter
from math import prod

import numpy as np
import pytest
from scipy.stats import binomtest, norm

from benchmarks import stopping
from harness.statistics.intervals import paired_interval
from harness.statistics.sequential import Evidence, final_estimate, looks


def wealth(groups, largest, side, value):
    """As docs/reference/figures.md defines it."""
    bets = [side * (gain - value * most) / (largest * (1 + side * value)) for gain, most in groups]
    return np.mean([prod(1 + 0.95 / 2**k * bet for bet in bets) for k in range(6)])


def test_the_interval_ends_where_the_wealth_reaches_200():
    groups = [(-1, 1)] * 90 + [(2, 3)] * 5 + [(0, 2)] * 200 + [(-3, 3)] * 4
    found = Evidence(Counter(groups), 4).estimate(0.05)
    for side, end in zip((1, -1), found.interval, strict=True):
        assert wealth(groups, 4, side, end) >= 200 > wealth(groups, 4, side, end + side * 0.0001)
    assert found.difference == pytest.approx(-92 / 517)
    assert found.p_value == pytest.approx(10 / wealth(groups, 4, -1, 0))


def test_batches_grow_and_the_end_is_no_look():
    assert list(looks(400, 32)) == [32, 64, 96, 128, 160, 200, 250, 312, 390]
    assert list(looks(32, 32)) == []


@pytest.mark.parametrize(
    ("lost", "won", "same", "certain"),
    [
        (0, 0, 128, False),
        (0, 0, 160, True),  # within the margin
        (20, 0, 12, True),  # beyond it
        (0, 20, 300, True),  # better
        (20, 0, 300, False),  # worse, but perhaps by less than the margin
    ],
)
def test_what_is_certain(lost, won, same, certain):
    groups = Counter({(-1, 1): lost, (1, 1): won, (0, 1): same})
    assert Evidence(groups, 1).is_certain(0.05) == certain


def test_the_end_has_the_ordinary_test_at_four_percent():
    groups = [(-1, 1)] * 900 + [(1, 1)] * 814 + [(0, 1)] * 20_000
    found, exact = final_estimate(groups, 0.05), binomtest(814, 1714).pvalue
    assert 0.04 < exact < 0.05 and not found.differs
    assert found.p_value == pytest.approx(exact / 0.8)
    wider = np.ptp(found.interval) / np.ptp(paired_interval(groups)[1])
    assert wider == pytest.approx(norm.ppf(0.98) / norm.ppf(0.975), rel=0.002)


@pytest.mark.slow
@pytest.mark.parametrize("sizes", stopping.SIZES)
@pytest.mark.parametrize("border", stopping.BORDERS)
def test_stopping_early_keeps_its_five_percent(border, sizes):
    lost, won = stopping.BORDERS[border]
    trials = stopping.simulate(1000, stopping.SIZES[sizes], lost, won, 500)
    assert max(stopping.errors(trials, round(won - lost, 9))) <= 0.05


def test_the_ordinary_test_at_every_look_would_not():
    rng, wrong = np.random.default_rng(1), 0
    for _ in range(200):
        groups = stopping.draw(rng, 1000, [1], 0.1, 0.1)
        wrong += any(final_estimate(groups[:n], 0.05).differs for n in looks(1000, 32))
    assert wrong / 200 > 0.1


@pytest.mark.parametrize("level", stopping.LEVELS)
def test_a_benchmark_the_size_of_mmlu_takes_five_times_fewer_cases(level):
    assert stopping.saving(stopping.simulate(14_042, [1], *stopping.LEVELS[level], 40))[1] > 5
