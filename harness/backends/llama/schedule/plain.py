"""One case at a time, for models and machines on which batches are not exact.

The shape of every batch follows from the request alone: the prompt is cut at fixed positions, and
each later token is evaluated by itself. So a prompt goes on from the last cut that it shares with
the one before, and its cells lie where they would if it were read whole.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, Protocol

from harness.backends.llama.schedule.scheduler import J, shared_length
from harness.backends.llama.schedule.shapes import Cache, Logits, TokenRun

CHUNK = 128
MOST_COPIES = 4  # of a recurrent state


class Restoring(Cache, Protocol):
    def state(self) -> bytes:
        """A copy of the recurrent state of sequence 0."""

    def restore(self, state: bytes) -> None: ...


class PlainScheduler(Generic[J]):
    """`cut` is CHUNK, or 1 where the shape of a batch changes no bit.

    The cache can go back until it has held more than `reach` tokens: a short one for a sliding
    window then wraps round. A `recurrent` one goes back only to a copy of its state.
    """

    def __init__(self, cache: Restoring, cut: int, reach: int, recurrent: bool) -> None:
        self._cache, self._cut, self._reach, self._recurrent = cache, cut, reach, recurrent
        self._held: Sequence[int] = ()
        self._copies: list[tuple[int, bytes]] = []  # along `_held`, the shortest first

    def run(
        self, jobs: Iterable[J], at_once: Callable[[], int] = lambda: 1
    ) -> Iterator[dict[J, int]]:
        links: list[int] = []
        if self._recurrent:  # it must know beforehand where later prompts branch off
            jobs = list(jobs)
            prompts = (job.prompt[:-1] for job in jobs)
            links = list(itertools.starmap(shared_length, itertools.pairwise(prompts)))
        for index, job in enumerate(jobs):
            self._read(job.prompt[:-1], itertools.accumulate(links[index:], min))
            while not job.done:
                position = len(job.prompt) + len(job.tokens) - 1
                job.advance(self._step(position, (job.tokens or job.prompt)[-1]))
                yield {job: 1}

    def follow(self, prompt: Sequence[int], tokens: Sequence[int]) -> Iterator[Logits]:
        self._read(prompt[:-1], ())
        for position, token in enumerate([prompt[-1], *tokens][: len(tokens)], len(prompt) - 1):
            yield self._step(position, token)

    def _read(self, tokens: Sequence[int], branches: Iterable[int]) -> None:
        shared = shared_length(self._held, tokens)
        self._held = ()  # should the reading be interrupted
        start = self._go_back(shared - shared % self._cut)
        # Where this prompt left the last one, the next call's may too.
        stops = {n - n % self._cut for n in (shared, *branches)} if self._recurrent else set()
        ends = {*stops, *range(CHUNK, len(tokens), CHUNK), len(tokens)}
        for end in sorted(end for end in ends if end > start):
            self._cache.read(TokenRun(0, start, tokens[start:end]))
            start = end
            if end in stops:
                self._copies[MOST_COPIES - 1 :] = [(end, self._cache.state())]
        self._held = tokens if len(tokens) <= self._reach else ()

    def _go_back(self, most: int) -> int:
        """Gives how many tokens the cache still holds."""
        if self._recurrent:
            self._copies = [copy for copy in self._copies if copy[0] <= most]
            most = self._copies[-1][0] if self._copies else 0
        if self._copies:
            self._cache.restore(self._copies[-1][1])
        if most:
            self._cache.drop(0, most)
        else:
            self._cache.clear()
        return most

    def _step(self, position: int, token: int) -> Logits:
        if position >= self._reach:
            self._held = ()
        logits: Logits = self._cache.step([TokenRun(0, position, [token])])[0]
        return logits
