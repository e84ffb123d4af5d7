"""Ratios of sums, such as nats per token, where each text is one observation."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from math import exp, fsum, sqrt

from harness.statistics.intervals import Interval, student, within

Part = tuple[float, float]  # an observation's numerator and denominator
Summands = Sequence[Part]

_MOST_NATS = 690  # e to this power is still a float
FEWEST_GROUPS = 6  # with fewer texts, the observations are their blocks
SHORTEST_BLOCK, _MOST_BLOCKS = 256, 32


def block_count(tokens: int) -> int:
    """Of one text. The longer its blocks, the less each depends on its neighbours."""
    return min(max(1, tokens // SHORTEST_BLOCK), _MOST_BLOCKS)


def summed(parts: Iterable[tuple[Hashable, float, float]]) -> Summands:
    """One part for each group: copies of one text are one observation."""
    groups = defaultdict(list)
    for group, over, under in parts:
        groups[group].append((over, under))
    return [(fsum(p[0] for p in group), fsum(p[1] for p in group)) for group in groups.values()]


def bounded_exp(nats: float) -> float:
    return exp(min(nats, _MOST_NATS))


def ratio(parts: Summands, among: int = 1) -> tuple[float, Interval | None]:
    """With Student's interval, by the delta method. One observation gives none."""
    value, error = _estimate(parts)
    if len(parts) < 2:
        return value, None
    reach = student(len(parts) - 1, among) * error
    return value, (value - reach, value + reach)


def ratio_p_value(parts: Summands) -> float:
    """Two-sided, against a ratio of zero."""
    value, error = _estimate(parts)
    if len(parts) < 2 or not value:
        return 1.0
    return max(1e-12, 1 - within(abs(value) / error, len(parts) - 1) if error else 0)


def _estimate(parts: Summands) -> tuple[float, float]:
    top, bottom = (fsum(column) for column in zip(*parts, strict=True))
    spread = fsum((over - top / bottom * under) ** 2 for over, under in parts)
    return top / bottom, sqrt(spread * len(parts) / max(1, len(parts) - 1)) / bottom
