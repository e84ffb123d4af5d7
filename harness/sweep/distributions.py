"""A reference's next-token distribution in a few kilobytes, and KL divergence from that.

Every token with a probability of 1/1024 or more is kept, and its share of KL is exact. Of the rest,
the tail, the total probability is kept, and a sample that is drawn in proportion to probability.
The draw uses only operations that round alike on every processor, so a replay draws the same.
"""

import math
import struct
from typing import IO, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Logprobs = NDArray[Any]  # of every next token

DRAWS = 256
_LEAST_KEPT = np.float32(-6.931472)  # log(1/1024)
_LOG2_E = np.float32(1.442695)
_GOLDEN = 0.6180339887498949  # its multiples spread the draws of successive tokens evenly
_NO_MASS = 1e-12
_HEADING = struct.Struct("<5I")


class Sketch(NamedTuple):
    position: int  # in the context
    token: int  # that came next
    best: int
    head: int  # how many of `ids` are kept outright; the others were drawn
    ids: NDArray[np.uint32]
    logprobs: NDArray[np.float32]

    @classmethod
    def of(cls, row: Logprobs, position: int, token: int, number: int) -> Self:
        """`number` counts the rows."""
        head, chances = np.flatnonzero(row >= _LEAST_KEPT), _rough_exp(row)
        chances[head] = 0
        ends = np.cumsum(chances, dtype=np.float64)
        draws = DRAWS if ends[-1] else 0
        points = (np.arange(draws) + (number * _GOLDEN + 0.5) % 1) * (ends[-1] / DRAWS)
        ids = np.concatenate([head, np.searchsorted(ends, points, "right")]).astype(np.uint32)
        return cls(position, token, int(row.argmax()), len(head), ids, row[ids])

    @classmethod
    def read(cls, file: IO[bytes]) -> Self | None:
        if not (heading := file.read(_HEADING.size)):
            return None
        position, token, best, head, count = _HEADING.unpack(heading)
        ids = np.frombuffer(file.read(4 * count), np.uint32)
        return cls(
            position, token, best, head, ids, np.frombuffer(file.read(4 * count), np.float32)
        )

    def write(self, file: IO[bytes]) -> None:
        heading = _HEADING.pack(self.position, self.token, self.best, self.head, len(self.ids))
        file.write(heading + self.ids.tobytes() + self.logprobs.tobytes())

    def divergence(self, other: Logprobs) -> float:
        """KL(this || other) in nats."""
        head, ours, theirs = self.head, self.logprobs.astype(float), other[self.ids].astype(float)
        chances, gaps = np.exp(ours), ours - theirs
        nats = float(np.sum(chances[:head] * gaps[:head]))
        mass = 1 - float(chances[:head].sum())
        if len(self.ids) > head and mass > _NO_MASS:
            weights = chances[head:] / _rough_exp(self.logprobs[head:])
            their_mass = max(1 - float(np.exp(theirs[:head]).sum()), _NO_MASS)
            nats += mass * _mean_gap(gaps[head:], weights / weights.sum(), their_mass / mass)
        return max(0.0, nats)  # rounding can leave two all but equal ones a hair below zero


def _mean_gap(gaps: NDArray[Any], weights: NDArray[Any], mass_ratio: float) -> float:
    """Of log(p/q) over the tail.

    The mean of q/p there is known, and the sample's error in it is nearly its error in the gaps.
    Taking that off leaves noise of the order of KL itself, not of its root. An error far beyond the
    sample's own spread comes from a token that it missed, and says nothing of the gaps.
    """
    mean = float(np.sum(weights * gaps))
    reach = 4 * math.sqrt(float(np.sum(weights * (gaps - mean) ** 2)) / len(gaps))
    least = float(gaps.min())
    error = math.log(float(np.sum(weights * np.exp(least - gaps))) / mass_ratio) - least
    return mean + min(max(error, -reach), reach)


def _rough_exp(logprobs: NDArray[np.float32]) -> NDArray[np.float32]:
    """Within 7%, by writing the exponent into a float's bits. NumPy's own differs by processor."""
    exponents = np.maximum(logprobs * _LOG2_E + np.float32(127), np.float32(0))
    return (exponents * np.float32(2**23)).astype(np.int32).view(np.float32)
