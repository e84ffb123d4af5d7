"""The batch shapes that keep a token on the same llama.cpp kernels, whatever surrounds it.

llama.cpp picks kernels by the shape of a batch, and kernels round differently. On a CPU, in the
version that llama-cpp-python 0.3.38 ships (portable arithmetic needs only the last rule):

- A prompt is *read* in batches of one sequence. Its last token and the answer go through *steps*.
- Our attention takes any shape. Where llama.cpp's runs instead, it is *tiled* from 64 rows
  on and goes row by row below. So steps have fewer rows. Reads have fewer up to position 256, where
  tiles gain less than their padding costs, and at least 64 from there.
- Matrix products change kernel at 2 rows, at 8 for K-quants, and for what is left over from fours
  with repacked weights. Some of these kernels agree. So every batch is a multiple of a *grain*
  that the self-test finds for the model and machine.
- The last layer runs only on rows whose logits are wanted. So a read wants none and a step all.
- Attention visits a sequence's cache cells in cell order, which must therefore be token order.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

GRAINS = (1, 2, 4, 8)
FIRST_TILED = 256
SHORTEST_TILED = 64
LONGEST_READ = 512
LONGEST_STEP = 56
SEQUENCES = 64
PAGE = 256  # llama.cpp rounds a cache up to a multiple of this many cells

Logits = NDArray[np.float32]


class TokenRun(NamedTuple):
    """Consecutive tokens of one sequence, the first of them at position `start`."""

    sequence: int
    start: int
    tokens: Sequence[int]


class Cache(Protocol):
    """What scheduling needs of a model. Each evaluated token takes the lowest free cell."""

    cells: int

    def read(self, *runs: TokenRun) -> None:
        """Evaluate tokens for their cache entries alone."""

    def step(self, runs: Sequence[TokenRun]) -> Logits:
        """Evaluate tokens. Gives a row of logits for each, valid until the next evaluation."""

    def share(self, source: int, target: int, start: int, end: int = -1) -> None:
        """Let `target` hold the cells of these positions of `source` too. Nothing is copied."""

    def drop(self, sequence: int, start: int = 0) -> None:
        """Let go of the positions from `start` on. A cell that no sequence holds is free."""

    def clear(self) -> None: ...
