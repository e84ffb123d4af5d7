"""How many cases it takes for a comparison to reach a verdict."""

from bisect import bisect_left
from math import ceil, comb, exp, floor, fsum, lgamma, log, sqrt
from statistics import NormalDist

from harness.statistics.intervals import Z, reach
from harness.statistics.significance import FEWEST_FLIPS

_POWER = 0.82  # four in five, and a little for what the model leaves out
_EXACT_TOSSES = 100
_STEPS = 100


def size_to_settle(difference: float, variance: float, margin: float) -> int:
    """How many independent cases give a verdict four times in five, if the pattern seen is true.

    The verdict may be a difference, or equivalence within `margin`. A case stays as it is or
    flips, with this mean and variance. Of a group of cases a part may flip: then the flips are
    taken to be as large, and so as few, as can be.
    """
    step = min(1.0, (variance + difference**2) / abs(difference)) if difference else 1.0
    flips = min(1.0, (variance + difference**2) / step**2)
    wins = min(1.0, (1 + abs(difference) / (flips * step)) / 2) if flips else 0.5

    def settles(size: int) -> bool:
        counts = _likely_counts(size, flips).items()
        open_chance = fsum(p * _inconclusive(size, n, wins, step, margin) for n, p in counts)
        return open_chance <= 1 - _POWER

    most = FEWEST_FLIPS
    while not settles(most):
        most *= 2
    return most // 2 + bisect_left(range(most // 2, most), True, key=settles)


def _inconclusive(size: int, flips: int, wins: float, step: float, margin: float) -> float:
    """The chance that the leading side has too many `flips` for equivalence, and too few to win."""

    def beyond_margin(leading: int) -> bool:
        gap = step * (2 * leading - flips) / size
        return gap + reach(step**2 * flips / size - gap**2, 1 - gap, size) > margin

    # With its continuity correction, this bound is the exact test's or one above it.
    leads = range(ceil(flips / 2), min(flips + 1, ceil((flips + 1 + Z * sqrt(flips)) / 2)))
    leads = leads[bisect_left(leads, True, key=beyond_margin) :]
    if not leads:
        return 0.0
    untied = leads[2 * leads[0] == flips :]
    return _heads(leads, flips, wins) + _heads(untied, flips, 1 - wins)


def _heads(counts: range, tosses: int, chance: float) -> float:
    """The chance that the number of heads is one of `counts`."""
    if tosses <= _EXACT_TOSSES:
        return fsum(comb(tosses, n) * chance**n * (1 - chance) ** (tosses - n) for n in counts)
    if chance in (0, 1):
        return float(round(tosses * chance) in counts)
    heads = NormalDist(tosses * chance, sqrt(tosses * chance * (1 - chance)))
    return heads.cdf(counts.stop - 0.5) - heads.cdf(counts.start - 0.5)


def _likely_counts(tosses: int, chance: float) -> dict[int, float]:
    """The chance of each number of heads; where there are many, of evenly spaced ones."""
    if chance in (0, 1):
        return {round(tosses * chance): 1.0}
    mean, spread = tosses * chance, 2 + 5 * sqrt(tosses * chance * (1 - chance))
    # An odd stride, since the verdict depends on whether the flips can split evenly.
    stride = floor(2 * spread / _STEPS) | 1
    counts = range(max(0, floor(mean - spread)), min(tosses, ceil(mean + spread)) + 1, stride)
    logs = {
        n: n * log(chance / (1 - chance)) - lgamma(n + 1) - lgamma(tosses - n + 1) for n in counts
    }
    top = max(logs.values())
    total = fsum(exp(value - top) for value in logs.values())
    return {n: exp(value - top) / total for n, value in logs.items()}
