from collections import Counter

import numpy as np
import pytest

from harness.statistics.intervals import paired_interval
from harness.statistics.power import size_to_settle
from harness.statistics.significance import decide, sign_flip


def verdict(won, lost, tied, margin):
    gains = [1] * won + [-1] * lost + [0] * tied
    difference, interval, *_ = paired_interval([(gain, 1) for gain in gains])
    return decide(difference, interval, sign_flip(gains), margin)[0]


@pytest.mark.parametrize(
    ("gains", "losses", "margin"),
    [
        *((1 / 24, 1 / 24, 0.05), (0.02, 0.02, 0.05), (0.1, 0.1, 0.05), (0.005, 0.005, 0.05)),
        *((0.25, 0.25, 0.1), (0.05, 0.05, 0.25), (0.01, 0.01, 0.02)),
        *((0.03, 0.02, 0.05), (0.01, 0, 0.05), (0.04, 0, 0.05), (0.1, 0.05, 0.1)),
        *((0.125, 0, 0.05), (0.3, 0.1, 0.05), (0.5, 0, 0.05)),
    ],
)
def test_the_cases_needed_do_settle_it_four_times_in_five(gains, losses, margin):
    difference = gains - losses
    size = size_to_settle(difference, gains + losses - difference**2, margin)
    draws = np.random.default_rng(0).multinomial(size, [gains, losses, 1 - gains - losses], 4000)
    counts = Counter(map(tuple, draws.tolist()))
    power = sum(n for draw, n in counts.items() if verdict(*draw, margin) != "inconclusive") / 4000
    print(f"{size} cases settle it in {power:.3f}")
    assert 0.8 <= power <= 0.96


@pytest.mark.parametrize("difference", [0, 0.00005, 0.5, 1])
def test_the_smallest_margin_and_the_widest_spread_get_an_answer(difference):
    assert 6 <= size_to_settle(difference, 1 - difference**2, 0.0001) < 2e9
