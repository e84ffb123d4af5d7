"""95% intervals that hold for few cases, related cases and perfect scores."""

from collections.abc import Sequence
from math import sqrt

Z = 1.959963984540054  # the normal distribution's 97.5% point

Interval = tuple[float, float]


def wilson(rate: float, size: float) -> Interval:
    variance = rate * (1 - rate)
    return rate - reach(variance, rate, size), rate + reach(variance, 1 - rate, size)


def reach(variance: float, room: float, size: float) -> float:
    """How far the true mean may lie from a sample's, towards a bound that is `room` away.

    It is a score interval. A mean is tested under the widest spread that would give it: the
    sample's values, mixed with unseen ones at the bound. So a sample without any spread still
    gets a width. For values of 0 and 1 this is Wilson's interval.
    """
    if room <= 0:
        return 0.0
    a, b, c = size + Z**2, Z**2 * (room - variance / room), Z**2 * variance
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
    design_effect = (
        spread * count * (cases - 1) / ((count - 1) * total**2 * passed * (total - passed))
    )
    size = cases / max(1.0, design_effect)
    if count == cases:
        return size
    from scipy.special import stdtrit

    # Few clusters give a rough variance; Student's t says by how much.
    return size * float(stdtrit(cases - 1, 0.975) / stdtrit(count - 1, 0.975)) ** 2


def rounded(value: float, digits: int = 4) -> float:
    """For storing: the same on any machine and SciPy, and never -0.0."""
    return round(value, digits) + 0.0
