"""Exact tests of a difference between runs, and the verdict that follows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import comb, exp, fsum, gcd, lgamma
from typing import Literal

from harness.statistics.intervals import Interval

LEVEL = 0.05
FEWEST_FLIPS = 6  # all one way they give p = 2 / 2^6; five give 0.0625

_NEGLIGIBLE = 1e-150  # the product of two such chances is still a float
_SMALLEST_P = 1e-100

Verdict = Literal["better", "worse", "equivalent", "inconclusive"]


def decide(
    difference: float, interval: Interval, p_value: float, margin: float
) -> tuple[Verdict, Interval]:
    """At zero the exact test decides, so the interval is cut or stretched to agree with it."""
    low, high = interval
    if p_value <= LEVEL:
        if difference > 0:
            return "better", (max(low, 0.0), high)
        return "worse", (low, min(high, 0.0))
    within = -margin <= low and high <= margin
    return "equivalent" if within else "inconclusive", (min(low, 0.0), max(high, 0.0))


def sign_flip(differences: Iterable[int]) -> float:
    """The two-sided p-value of the clusters' differences, if each could as well have either sign.

    With differences of one size it is McNemar's exact test. Nothing is sampled: the clusters of
    each size add a binomial, and these are convolved. Dropping their far tails keeps it linear.
    """
    flips = [difference for difference in differences if difference]
    if not sum(flips):
        return 1.0
    import numpy as np

    unit = gcd(*flips)
    # chances[n] is the chance that the positive differences add up to (start + n) units.
    chances, start = np.ones(1), 0
    for size, count in sorted(Counter(abs(flip) // unit for flip in flips).items()):
        weights = _fair_binomial(count)
        wider = np.zeros(len(chances) + size * (len(weights) - 1))
        for step, weight in enumerate(weights):
            wider[step * size : step * size + len(chances)] += weight * chances
        cut = int(np.argmax(wider > _NEGLIGIBLE))
        chances = wider[cut : len(wider) - cut]
        start += cut + size * (count + 1 - len(weights)) // 2
    smaller_side = (sum(map(abs, flips)) - abs(sum(flips))) // (2 * unit)
    tail = float(chances[: max(0, smaller_side - start + 1)].sum())
    return min(1.0, max(_SMALLEST_P, 2 * tail))


def fisher(first: tuple[int, int], second: tuple[int, int]) -> float:
    """The two-sided p-value of two independent (passed, total)."""
    (seen, size), passed, total = first, first[0] + second[0], first[1] + second[1]

    def log_chance(share: int) -> float:
        """That `share` of all the passes fall to the first."""
        ways = _log_ways(size, share) + _log_ways(total - size, passed - share)
        return ways - _log_ways(total, passed)

    bound = log_chance(seen) + 1e-8  # so that rounding cannot part two equal chances
    shares = range(max(0, passed - second[1]), min(size, passed) + 1)
    tails = fsum(exp(chance) for chance in map(log_chance, shares) if chance <= bound)
    return min(1.0, max(_SMALLEST_P, tails))


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, in their order, corrected for being tested together."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
        corrected[index] = highest
    return corrected


def smallest_detectable(clusters: int, cases: int) -> float | None:
    """The smallest difference in rate that can reach significance; None if none can.

    It is the best case: one flip in each of six clusters, and none the other way.
    """
    return FEWEST_FLIPS / cases if clusters >= FEWEST_FLIPS else None


def _log_ways(count: int, chosen: int) -> float:
    return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1)


def _fair_binomial(count: int) -> list[float]:
    """The chance of each number of heads in `count` tosses, without the two negligible tails."""
    heads, ways, outcomes = count // 2, comb(count, count // 2), 1 << count
    lower = []
    while (chance := ways / outcomes) > _NEGLIGIBLE:
        lower.append(chance)
        ways, heads = ways * heads // (count - heads + 1), heads - 1
    return lower[::-1] + lower[1 - count % 2 :]
