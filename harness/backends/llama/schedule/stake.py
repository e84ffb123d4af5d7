"""How much work a killed run may lose.

Jobs that advance together end together, and until then none is stored. But a larger step is
cheaper by the row. So the oldest few always advance, and the others while they have cost little.
"""

import time
from collections.abc import Iterator
from itertools import islice

from harness.backends.llama.schedule.scheduler import J, Job

SPARE_SECONDS = 60.0  # of work on the jobs beyond the oldest few

_SHARES = 4  # the oldest few are one of these
_FEWEST_AT_ONCE = 4  # jobs; with fewer, a step mostly waits for the weights


class Stake:
    def __init__(self, jobs: int) -> None:
        self._jobs, self._few = jobs, max(_FEWEST_AT_ONCE, -(-jobs // _SHARES))
        self._spent: dict[Job, float] = {}  # on each unfinished job, the oldest first

    def at_once(self) -> int:
        """How many of the oldest jobs may advance now."""
        beyond = sum(islice(self._spent.values(), self._few, None))
        return self._jobs if beyond < SPARE_SECONDS else self._few

    def watch(self, evaluations: Iterator[dict[J, int]]) -> Iterator[dict[J, float]]:
        """As `timed`, and keeps count."""
        for work in timed(evaluations):
            for job, seconds in work.items():
                self._spent[job] = self._spent.get(job, 0) + seconds
                if job.done:
                    del self._spent[job]
            yield work


def timed(evaluations: Iterator[dict[J, int]]) -> Iterator[dict[J, float]]:
    """Each job's share of each evaluation's seconds, by its rows. The caller's time is left out."""
    started = time.perf_counter()
    for work in evaluations:
        by_row = (time.perf_counter() - started) / max(1, sum(work.values()))
        yield {job: rows * by_row for job, rows in work.items()}
        started = time.perf_counter()
