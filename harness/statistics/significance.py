"""Exact tests of a difference between runs, and how many cases a conclusion takes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from math import ceil, comb, exp, fsum, gcd, lgamma, sqrt
from statistics import NormalDist

from harness.statistics.intervals import Z, reach

LEVEL = 0.05
FEWEST_FLIPS = 6  # all one way they give p = 2 / 2^6; five give 0.0625

_POWER = 0.82  # above four in five, since the spread of a new sample varies too
_Z_POWER = 0.8416212335729143  # the normal distribution's 80% point
_NEGLIGIBLE = 1e-150  # the product of two such chances is still a float
_SMALLEST_P = 1e-100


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


def size_to_settle(difference: float, variance: float, margin: float, edition: int = 2) -> int:
    """How many independent cases give a verdict four times in five, if the pattern seen is true.

    `variance` is that of one case's difference. The verdict is whichever comes sooner: a
    difference, or equivalence within `margin`. Edition 1, which sweeps of format 1 stored, allows
    for bad luck on one side only, and falls short where two runs nearly tie.
    """
    gap, deviation = abs(difference), sqrt(variance)

    def settles(size: int) -> bool:
        bad_luck = _Z_POWER * deviation / sqrt(size)
        # 1 / size is the continuity correction, without which an exact test would fall short.
        differs = gap - bad_luck - 1 / size >= Z * sqrt((variance + gap**2) / size)
        room = margin - reach(variance, 1 - gap, size)
        if differs or gap + bad_luck + reach(variance, 1 - gap, size) > margin:
            return differs
        if edition == 1 or not variance:
            return True
        # Equivalence fails on either side. Half a case is the continuity correction.
        seen, room = NormalDist(gap, deviation / sqrt(size)), room - 0.5 / size
        return seen.cdf(room) - seen.cdf(-room) >= _POWER

    sizes = range(FEWEST_FLIPS, ceil(100 / margin**2))
    return FEWEST_FLIPS + bisect_left(sizes, True, key=settles)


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
