"""One case at a time, for models and machines on which batches are not exact.

The shape of every batch follows from the request alone: the prompt is cut at fixed positions, and
each later token is evaluated by itself.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Generic

from harness.backends.llama.schedule.scheduler import J, shared_length
from harness.backends.llama.schedule.shapes import Cache, Logits, TokenRun

_CHUNK = 128


class PlainScheduler(Generic[J]):
    """With `rolls_back`, whole chunks that the previous prompt shares are not read again."""

    def __init__(self, cache: Cache, rolls_back: bool) -> None:
        self._cache, self._rolls_back = cache, rolls_back
        self._held: Sequence[int] = ()

    def run(self, jobs: Iterable[J], at_once: int = 1) -> Iterator[dict[J, int]]:
        for job in jobs:
            self._read(job.prompt)
            while not job.done:
                position = len(job.prompt) + len(job.tokens) - 1
                job.advance(self._step(position, (job.tokens or job.prompt)[-1]))
                yield {job: 1}

    def follow(self, prompt: Sequence[int], tokens: Sequence[int]) -> Iterator[Logits]:
        self._read(prompt)
        for position, token in enumerate([prompt[-1], *tokens][: len(tokens)], len(prompt) - 1):
            yield self._step(position, token)

    def _read(self, prompt: Sequence[int]) -> None:
        tokens = prompt[:-1]
        kept = shared_length(self._held, tokens) // _CHUNK * _CHUNK
        self._held = ()
        if kept:
            self._cache.drop(0, kept)
        else:
            self._cache.clear()
        for start in range(kept, len(tokens), _CHUNK):
            self._cache.read(TokenRun(0, start, tokens[start : start + _CHUNK]))
        self._held = tokens if self._rolls_back else ()

    def _step(self, position: int, token: int) -> Logits:
        logits: Logits = self._cache.step([TokenRun(0, position, [token])])[0]
        return logits
