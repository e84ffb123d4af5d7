"""Batches for a model with a recurrent state, which cannot go back: so no padding and no drafts.

Invariants, which the tests check on a simulated cache:

- A sequence is copied only whole. So a *fork* is kept wherever later prompts will branch off.
- The cells in use are exactly the first `_top`, as in `scheduler`: a finished job's own cells pass
  to `_KEEPER` until the cache is emptied.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple

from harness.backends.llama.schedule.scheduler import J, shared_length
from harness.backends.llama.schedule.shapes import LONGEST_READ, Cache, Logits, TokenRun

MOST_STATES, FEWEST_STATES = 16, 3  # sequences; each costs a whole recurrent state

_KEEPER = 0


class _Fork(NamedTuple):
    length: int
    sequence: int
    at_bottom: bool  # its cells are the first of the cache


class ForkingScheduler(Generic[J]):
    def __init__(self, cache: Cache, sequences: int) -> None:
        self._cache, self._sequences = cache, sequences
        self._most_forks = (sequences - 1) // 2
        self._top = 0
        self._path: Sequence[int] = ()  # what was last read
        self._forks: list[_Fork] = []  # along it, the shortest first
        self._live: dict[int, tuple[J, int]] = {}  # by sequence, with where its own cells start

    def run(
        self, jobs: Iterable[J], at_once: Callable[[], int] = lambda: MOST_STATES
    ) -> Iterator[dict[J, int]]:
        """Yield after each evaluation how many rows went to which job. See `reading_order`."""
        waiting = list(jobs)
        links = [
            shared_length(a.prompt[:-1], b.prompt[:-1]) for a, b in itertools.pairwise(waiting)
        ]
        room = self._sequences - 1 - self._most_forks
        self._empty()
        for index, job in enumerate(waiting):
            while self._live and (len(self._live) >= min(room, at_once()) or not self._admits(job)):
                yield self._step(at_once())
            if not self._admits(job):
                self._empty()
            sequence, own = self._read(job.prompt[:-1], itertools.accumulate(links[index:], min))
            self._live[sequence] = job, own
            yield {job: len(job.prompt) - 1 - own}
        while self._live:
            yield self._step(at_once())

    def follow(self, prompt: Sequence[int], tokens: Sequence[int]) -> Iterator[Logits]:
        """The logits from which each of `tokens` would be chosen after `prompt`."""
        self._branch(prompt[:-1])
        self._empty()
        sequence, _ = self._read(prompt[:-1], [shared_length(self._path, prompt[:-1])])
        for position, token in enumerate([prompt[-1], *tokens][: len(tokens)], len(prompt) - 1):
            yield self._cache.step([TokenRun(sequence, position, [token])])[0]

    def _admits(self, job: J) -> bool:
        unread = len(job.prompt) - self._branch(job.prompt[:-1])
        promised = sum(other.limit - len(other.tokens) for other, _ in self._live.values())
        return self._top + promised + unread + job.limit <= self._cache.cells

    def _branch(self, tokens: Sequence[int]) -> int:
        """Let go of the forks that do not lead to `tokens`. Gives the length of the last one."""
        shared = shared_length(self._path, tokens)
        while self._forks and self._forks[-1].length > shared:
            self._cache.drop(self._forks.pop().sequence)
        return self._forks[-1].length if self._forks else 0

    def _empty(self) -> None:
        """Keep only the forks at the bottom of the cache."""
        self._live, self._forks = {}, [fork for fork in self._forks if fork.at_bottom]
        for sequence in set(range(self._sequences)) - {fork.sequence for fork in self._forks}:
            self._cache.drop(sequence)
        self._top = self._forks[-1].length if self._forks else 0
        if self._forks:
            self._cache.share(self._forks[-1].sequence, _KEEPER, 0)

    def _read(self, tokens: Sequence[int], branches: Iterable[int]) -> tuple[int, int]:
        """Give `tokens` a sequence, with a fork at each of `branches`."""
        own = start = self._branch(tokens)
        self._path, sequence = tokens, self._vacancy()
        if own:
            self._cache.share(self._forks[-1].sequence, sequence, 0)
        stops = {length for length in branches if length > own}
        for end in sorted(stops | {len(tokens)}):
            for at in range(start, end, LONGEST_READ):
                self._cache.read(TokenRun(sequence, at, tokens[at : min(end, at + LONGEST_READ)]))
            self._top, start = self._top + end - start, end
            if end in stops and len(self._forks) < self._most_forks:
                self._forks.append(_Fork(end, self._vacancy(sequence), self._top == end))
                self._cache.share(sequence, self._forks[-1].sequence, 0)
        return sequence, own

    def _vacancy(self, *others: int) -> int:
        taken = {_KEEPER, *self._live, *(fork.sequence for fork in self._forks), *others}
        return min(set(range(self._sequences)) - taken)

    def _step(self, at_once: int) -> dict[J, int]:
        live = list(self._live.items())[:at_once]
        runs = [
            TokenRun(
                sequence, len(job.prompt) + len(job.tokens) - 1, (job.tokens or job.prompt)[-1:]
            )
            for sequence, (job, _) in live
        ]
        logits = self._cache.step(runs)
        self._top += len(runs)
        for (sequence, (job, own)), row in zip(live, logits, strict=True):
            job.advance(row)
            if job.done:
                self._cache.share(sequence, _KEEPER, own)
                self._cache.drop(sequence)
                del self._live[sequence]
        return {job: 1 for _, (job, _) in live}
