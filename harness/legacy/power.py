"""The `cases_needed` that sweeps of format 1 stored. It falls short where two runs nearly tie.

It shares nothing with statistics/, so that no improvement there can move a stored figure.
"""

from bisect import bisect_left
from math import ceil, sqrt

_Z = 1.959963984540054  # the normal distribution's 97.5% point
_Z_POWER = 0.8416212335729143  # and its 80% point
_FEWEST = 6


def rough_size_to_settle(difference: float, variance: float, margin: float) -> int:
    gap, deviation = abs(difference), sqrt(variance)

    def settles(size: int) -> bool:
        bad_luck = _Z_POWER * deviation / sqrt(size)
        # 1 / size is the continuity correction, without which an exact test would fall short.
        differs = gap - bad_luck - 1 / size >= _Z * sqrt((variance + gap**2) / size)
        return differs or gap + bad_luck + _half_width(variance, 1 - gap, size) <= margin

    return _FEWEST + bisect_left(range(_FEWEST, ceil(100 / margin**2)), True, key=settles)


def _half_width(variance: float, room: float, size: int) -> float:
    if room <= 0:
        return 0.0
    a, b, c = size + _Z**2, _Z**2 * (room - variance / room), _Z**2 * variance
    return min(room, (b + sqrt(b * b + 4 * a * c)) / (2 * a))
