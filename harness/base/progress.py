"""The one callback by which a caller follows a run. All else that happens goes to `logging`."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """`done` of `total` answers are on disk, and unfinished work is worth about `under_way` more.

    The last of a run that is complete, or stopped early, has `done == total`.
    """

    model: str
    done: int
    total: int
    under_way: float = 0


OnProgress = Callable[[Progress], object]
