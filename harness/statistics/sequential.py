"""A paired test that stays valid however often it looks: the rule "betting 1".

To show that the true difference is above some value, a gambler starts with 1 and stakes a fixed
part of the wealth on each group's gain being above it. If it is not, the game is at best fair, and
the chance of ever reaching `_RICH` is at most 1 / `_RICH` (Ville's inequality). The best stake
depends on the unknown spread, so the wealth is the mean of several gamblers'.

The 5% are shared out: one point for all the looks together, and four for the ordinary test of a
level that reaches the end. Sweeps store these figures, so any change here is a new rule.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import exp, fsum, log, log1p

from harness.statistics.intervals import Interval, Z, paired_interval, reach
from harness.statistics.significance import LEVEL, decide, sign_flip

Group = tuple[int, int]  # its gain, and the most that it could gain or lose

_FOR_LOOKS = 0.2  # their part of the 5%
_RICH = 200  # 0.5% on each side
_Z_AT_END = 2.0537489106318225  # 2% on each side
_STAKES = tuple(0.95 / 2**halvings for halvings in range(6))
_GRID = 10_000  # an interval's ends are stored to four digits
_SMALLEST_P = 1e-100


@dataclass(frozen=True)
class Inference:
    """The p-value allows for its share of the 5%, so it is held against 0.05 like any other."""

    difference: float
    interval: Interval
    p_value: float
    within_margin: bool

    @property
    def differs(self) -> bool:
        return self.p_value <= LEVEL


def looks(groups: int, step: int) -> Iterator[int]:
    """After how many groups to look, short of the end. The batches between grow by a quarter."""
    seen = step
    while seen < groups:
        yield seen
        seen += max(step, seen // 4)


@dataclass(frozen=True)
class Evidence:
    """The groups seen so far. `largest` is the most that any group, seen or not, could gain."""

    groups: Counter[Group]
    largest: int
    among: int = 1  # that many such tests share one's chance of being wrong

    def is_certain(self, margin: float) -> bool:
        """Whether the difference is shown to be within the margin, below it, or above zero.

        A loss that may yet be within the margin is not enough: such a level can still be chosen.
        """
        return self._within(margin) or self._shown(-1, -margin) or self._shown(1, 0)

    def estimate(self, margin: float) -> Inference:
        gain = sum(gain * count for (gain, _), count in self.groups.items())
        most = sum(most * count for (_, most), count in self.groups.items())
        wealth = max(self._log_wealth(side, 0) for side in (1, -1))
        p_value = min(1.0, max(_SMALLEST_P, LEVEL * exp(log(_RICH) - max(0, wealth))))
        return Inference(gain / most, (self._end(1), self._end(-1)), p_value, self._within(margin))

    def _within(self, margin: float) -> bool:
        return self._shown(1, -margin) and self._shown(-1, margin)

    def _end(self, side: int) -> float:
        """The last value that is ruled out from that side."""
        values = range(1 - _GRID, _GRID)
        out = bisect_left(values, True, key=lambda n: not self._shown(side, side * n / _GRID))
        return side * (out - _GRID) / _GRID + 0.0

    def _shown(self, side: int, value: float) -> bool:
        """That the difference is above `value`, or for a `side` of -1, below it."""
        return self._log_wealth(side, value) >= log(_RICH * self.among)

    def _log_wealth(self, side: int, value: float) -> float:
        worst = self.largest * (1 + side * value)  # so that no bet loses more than its stake
        bets = [(side * (g - value * most) / worst, n) for (g, most), n in self.groups.items()]
        each = [fsum(n * log1p(stake * won) for won, n in bets) for stake in _STAKES]
        top = max(each)
        return top + log(fsum(exp(wealth - top) for wealth in each) / len(each))


def final_estimate(groups: Sequence[Group], margin: float) -> Inference:
    """For a level that no look stopped: the ordinary paired test and interval, at 4%."""
    difference, _, size, variance = paired_interval(groups)
    size *= (Z / _Z_AT_END) ** 2  # `reach` depends only on the size over Z squared
    low = difference - reach(variance, 1 + difference, size)
    high = difference + reach(variance, 1 - difference, size)
    p_value = min(1.0, sign_flip(gain for gain, _ in groups) / (1 - _FOR_LOOKS))
    _, (low, high) = decide(difference, (low, high), p_value, margin)
    return Inference(difference, (low, high), p_value, -margin <= low and high <= margin)
