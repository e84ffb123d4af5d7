"""95% intervals that are valid for few cases, related cases and perfect scores."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from math import atan, cos, pi, sin, sqrt
from statistics import NormalDist

Z = 1.959963984540054  # the normal distribution's 97.5% point

# Fisher's expansion of t in 1/freedom. From here on it is good to ten digits.
_SERIES_FROM = 100
_SERIES = (
    (Z**3 + Z) / 4,
    (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
    (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
    (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
)

Interval = tuple[float, float]


def wilson(rate: float, size: float) -> Interval:
    variance = rate * (1 - rate)
    return rate - reach(variance, rate, size), rate + reach(variance, 1 - rate, size)


def reach(variance: float, room: float, size: float, z: float = Z) -> float:
    """How far the true mean may lie from a sample's, towards a bound that is `room` away.

    It is a score interval. A mean is tested under the widest spread that would give it: the
    sample's values, mixed with unseen ones at the bound. So a sample without any spread still
    gets a width. For values of 0 and 1 this is Wilson's interval.
    """
    if room <= 0:
        return 0.0
    a, b, c = size + z**2, z**2 * (room - variance / room), z**2 * variance
    return min(room, (b + sqrt(b * b + 4 * a * c)) / (2 * a))


def effective_size(clusters: Sequence[tuple[int, int]], cases: int) -> float:
    """How many independent cases the (passed, total) of each cluster are worth (Korn-Graubard).

    Never more than `cases`, however often each was repeated.
    """
    count = len(clusters)
    passed, total = (sum(column) for column in zip(*clusters, strict=True))
    if count == 1 or passed in (0, total):
        return count
    # In integers, so that neither order nor rounding can change it.
    spread = sum((right * total - passed * size) ** 2 for right, size in clusters)
    independent = (count - 1) * total**2 * passed * (total - passed)
    design_effect = spread * count * (cases - 1) / independent
    size = cases / max(1.0, design_effect)
    if count == cases:
        return size
    # Few clusters give a rough variance; Student's t says by how much.
    return size * (student(cases - 1) / student(count - 1)) ** 2


def paired_interval(
    clusters: Sequence[tuple[int, int]], among: int = 1
) -> tuple[float, Interval, float, float]:
    """(difference, interval, size, variance) from each cluster's (gain, most it could gain).

    `among` such intervals are all right at once 95% of the time (Bonferroni).
    """
    z = Z if among == 1 else NormalDist().inv_cdf(1 - 0.025 / among)
    gain, total = (sum(column) for column in zip(*clusters, strict=True))
    squares = sum(most**2 for _, most in clusters)
    # Kish's size: the number of clusters, or fewer where a few large ones dominate.
    size, difference = total**2 / squares, gain / total
    variance = sum((g * total - gain * most) ** 2 for g, most in clusters) / (total**2 * squares)
    down, up = (reach(variance, room, size, z) for room in (1 + difference, 1 - difference))
    return difference, (difference - down, difference + up), size, variance


@cache
def student(freedom: int, among: int = 1) -> float:
    """The 97.5% point of Student's t; or the point that leaves 2.5% to `among` tails in all."""
    if freedom >= _SERIES_FROM and among == 1:
        return Z + sum(term / freedom**power for power, term in enumerate(_SERIES, 1))
    steps, chance = 2**52 // among, 1 - 0.05 / among
    points = range(13 * among * steps)
    return bisect_left(points, chance, key=lambda n: within(n / steps, freedom)) / steps


def within(t: float, freedom: int) -> float:
    """The chance that Student's t lies between -t and t. It is a finite series in one angle."""
    angle, odd = atan(t / sqrt(freedom)), freedom % 2
    total, term = 0.0, sin(angle) * cos(angle) ** odd
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / pi * (angle + total) if odd else total


def rounded(value: float, digits: int = 4) -> float:
    """For storing: the same on any machine, and never -0.0."""
    return round(value, digits) + 0.0
