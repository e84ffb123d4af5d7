"""Which tokens are evaluated together. It calls no library; a `Cache` and `Job`s are handed in.

Invariants, which `shapes` explains and the tests check on a simulated cache:

- Every batch has a shape that leaves each token on its own kernels.
- The cells in use are exactly the first `_top`, so a new token lands above all earlier ones and
  each sequence's cells stay in order. A cell that is no longer wanted passes to the `_KEEPER`
  sequence unless it is at the top. When the cache is full the running jobs finish, and it is
  emptied down to the prefix that the next job needs.
- A job is shown the logits of its own accepted tokens and no others, so a draft can save a step
  but cannot change an answer.
"""

import heapq
import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, Protocol, TypeVar

from harness.backends.llama.schedule.shapes import (
    FIRST_TILED,
    LONGEST_READ,
    LONGEST_STEP,
    SEQUENCES,
    SHORTEST_TILED,
    Cache,
    Logits,
    TokenRun,
)

SPARE_CELLS = 128  # what a cache needs beyond its longest job: room for padding and drafts

_KEEPER, _PADDING = 0, 1
_FULL_STEP = 32  # rows; a larger step is no cheaper by the row
_READ_BETWEEN_STEPS = 512  # tokens; so that long prompts do not hold back the first results
_WAVES = 4
_FEWEST_AT_ONCE = 4  # jobs; with fewer, a step mostly waits for the weights
_BLOCK = 4  # rows that llama.cpp multiplies together most cheaply
_STEP_OVERHEAD = 1.0  # what a step costs beyond its rows, in rows
_LEAST_CHANCE = 0.15  # a draft costs more than the padding it replaces: it attends to the prompt


class Job(Protocol):
    """One answer being written, or given tokens being scored."""

    prompt: Sequence[int]
    limit: int  # the most rows that it needs
    tokens: list[int]

    @property
    def done(self) -> bool: ...

    def advance(self, logits: Logits) -> None:
        """Choose one more token. Where its guesses end, a job may first take some back."""

    def guesses(self) -> Iterator[tuple[int, float]]:
        """The tokens that may come next, each with its chance given those before it."""


J = TypeVar("J", bound=Job)


class Scheduler(Generic[J]):
    def __init__(self, cache: Cache, grain: int, tiled: bool) -> None:
        self._cache, self._grain = cache, grain
        self._chunks = _tiled_chunks if tiled else _free_chunks
        self._top = 0
        self._live: dict[int, J] = {}  # by sequence, the one that has waited longest first
        # Each sequence's read tokens, and from which position the cells are its own. The first
        # entry lies at the very bottom of the cache.
        self._held: dict[int, tuple[Sequence[int], int]] = {}

    def run(self, jobs: Iterable[J], at_once: int = _FULL_STEP) -> Iterator[dict[J, int]]:
        """Yield after each evaluation how many rows went to which job. See `reading_order`."""
        self._live = {}
        waiting = iter(jobs)
        job = next(waiting, None)
        while job is not None:
            self._empty(job.prompt)
            assert self._admits(job), "the cache is too small for this job"
            rows = 0
            while self._live or self._admits(job):
                read = 0
                while job and rows < _FULL_STEP and read < _READ_BETWEEN_STEPS:
                    if len(self._live) >= at_once or not self._admits(job):
                        break
                    sequence, tokens = self._read(job.prompt)
                    self._live[sequence] = job
                    yield {job: tokens}
                    job, rows, read = next(waiting, None), rows + 1, read + tokens
                yield (work := self._step())
                # Cases that have ended leave room in the next step.
                rows = max(len(self._live), sum(n for job, n in work.items() if not job.done))

    def follow(self, prompt: Sequence[int], tokens: Sequence[int]) -> Iterator[Logits]:
        """The logits from which each of `tokens` would be chosen after `prompt`."""
        self._live = {}
        self._empty(prompt)
        sequence, _ = self._read(prompt)
        fed = [prompt[-1], *tokens][: len(tokens)]
        for offset in range(0, len(fed), LONGEST_STEP):
            run = TokenRun(sequence, len(prompt) - 1 + offset, fed[offset : offset + LONGEST_STEP])
            yield from self._evaluate([run])[: len(run.tokens)]

    def _rounded(self, rows: int) -> int:
        return rows + -rows % self._grain

    def _slack(self) -> int:
        promised = sum(job.limit - len(job.tokens) for job in self._live.values())
        return self._cache.cells - self._top - promised - self._grain

    def _admits(self, job: J | None) -> bool:
        if job is None:
            return False
        unread = len(job.prompt) - self._nearest(job.prompt)[1]
        return unread + job.limit + SPARE_CELLS - self._grain <= self._slack()

    def _nearest(self, prompt: Sequence[int]) -> tuple[int, int]:
        """The sequence that holds the longest prefix of `prompt`, and that prefix's length."""
        wanted = prompt[:-1]
        lengths = {key: shared_length(held, wanted) for key, (held, _) in self._held.items()}
        return max(lengths.items(), key=lambda item: item[1], default=(_KEEPER, 0))

    def _empty(self, prompt: Sequence[int]) -> None:
        """Keep only what the bottom of the cache shares with `prompt`."""
        bottom, (held, _) = next(iter(self._held.items()), (_KEEPER, ((), 0)))
        self._top = shared_length(held, prompt[:-1])
        self._held = {bottom: (held[: self._top], 0)} if self._top else {}
        for sequence in range(SEQUENCES):
            self._cache.drop(sequence, self._top if sequence == bottom else 0)

    def _read(self, prompt: Sequence[int]) -> tuple[int, int]:
        """Give `prompt`, but for its last token, a sequence. Returns it and the tokens read."""
        tokens = prompt[:-1]
        source, shared = self._nearest(prompt)
        if shared == self._top > 0 and not self._live and len(self._held) == 1:
            sequence, own = source, 0  # the cache holds this prefix and nothing else
        else:
            sequence, own = self._vacancy(source), shared
            self._cache.share(source, sequence, 0, shared)
        for start, end, least in self._chunks(shared, len(tokens)):
            # Rows left over from blocks cost more than the padding that completes one.
            size = max(least, self._rounded(end - start + (start - end) % _BLOCK))
            self._cache.read(TokenRun(sequence, start, _padded(tokens[start:end], size)))
            self._cache.drop(sequence, end)
            self._top += end - start
        self._held[sequence] = (tokens, own)
        return sequence, len(tokens) - shared

    def _vacancy(self, source: int) -> int:
        for sequence in range(_PADDING + 1, SEQUENCES):
            if sequence not in self._held:
                return sequence
        finished = (key for key in list(self._held)[1:] if key not in self._live and key != source)
        sequence = next(finished)
        self._cache.share(sequence, _KEEPER, self._held.pop(sequence)[1])
        self._cache.drop(sequence)
        return sequence

    def _plan(self) -> list[TokenRun]:
        """Take rows, likeliest first and a block at a time, while tokens per cost rise."""
        rows = self._candidates()
        chosen: dict[int, list[int]] = {}
        count, expected = 0, 0.0
        while count < LONGEST_STEP:
            size = self._grain if count < _BLOCK else max(self._grain, _BLOCK)
            block = list(itertools.islice(rows, size))
            cost, gain = self._rounded(len(block)), sum(chance for chance, _, _ in block)
            if gain <= cost * expected / (count + _STEP_OVERHEAD):
                break
            count, expected = count + cost, expected + gain
            for _, sequence, token in block:
                chosen.setdefault(sequence, []).append(token)
        return [
            TokenRun(key, len(self._live[key].prompt) + len(self._live[key].tokens) - 1, tokens)
            for key, tokens in chosen.items()
        ]

    def _candidates(self) -> Iterator[tuple[float, int, int]]:
        """(chance of being useful, sequence, token): each job's last token, then the drafts."""
        for sequence, job in self._live.items():
            yield 1.0, sequence, (job.tokens or job.prompt)[-1]
        drafts = (_drafts(sequence, job) for sequence, job in self._live.items())
        likeliest = heapq.merge(*drafts, key=lambda row: -row[0])
        yield from itertools.islice(likeliest, max(0, self._slack()))

    def _step(self) -> dict[J, int]:
        runs = self._plan()
        logits = self._evaluate(runs)
        work, row, ends = {}, 0, []
        for sequence, _, fed in runs:
            job = self._live.pop(sequence)
            _verify(job, fed, logits[row : row + len(fed)])
            ends.append(len(job.prompt) + len(job.tokens) - 1)
            work[job], row = len(fed), row + len(fed)
            if not job.done:
                self._live[sequence] = job
        for (sequence, start, fed), end in zip(runs, ends, strict=True):
            rejected = start + len(fed) - end
            if end >= start and sequence == runs[-1].sequence:
                self._top -= rejected
            elif rejected:
                self._cache.share(sequence, _KEEPER, end)
            self._cache.drop(sequence, end)
        return work

    def _evaluate(self, runs: list[TokenRun]) -> Logits:
        rows = sum(len(run.tokens) for run in runs)
        # Padding has a sequence of its own, where it has almost nothing to attend to.
        padding = [TokenRun(_PADDING, 0, [0] * (-rows % self._grain))] if rows % self._grain else []
        logits = self._cache.step(runs + padding)
        self._cache.drop(_PADDING)
        self._top += rows
        return logits


def timed(evaluations: Iterator[dict[J, int]]) -> Iterator[dict[J, float]]:
    """Each job's share of each evaluation's seconds, by its rows. The caller's time is left out."""
    started = time.perf_counter()
    for work in evaluations:
        by_row = (time.perf_counter() - started) / max(1, sum(work.values()))
        yield {job: rows * by_row for job, rows in work.items()}
        started = time.perf_counter()


def most_at_once(jobs: int) -> int:
    """Jobs that advance together end together, and a kill loses them all: so only a part do."""
    return max(_FEWEST_AT_ONCE, -(-jobs // _WAVES))


def reading_order(prompts: Sequence[Sequence[int]]) -> list[int]:
    """Indexes that keep prompts with a common prefix together, the shortest of them first.

    The first one also reads the prefix, which saves it the padding that a short ending needs.
    """
    order = sorted(range(len(prompts)), key=lambda index: tuple(prompts[index]))
    links = [shared_length(prompts[a], prompts[b]) for a, b in itertools.pairwise(order)]
    groups = [[index] for index in order]
    while links:
        at = links.index(max(links))
        first, second = sorted(groups[at : at + 2], key=lambda group: len(prompts[group[0]]))
        groups[at : at + 2], links[at : at + 1] = [first + second], []
    return groups[0] if groups else []


def distinct_tokens(prompts: Sequence[Sequence[int]]) -> int:
    """How many tokens are left when each shared prefix counts once."""
    pairs = itertools.pairwise(sorted(map(tuple, prompts)))
    return sum(map(len, prompts)) - sum(itertools.starmap(shared_length, pairs))


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    low, high = 0, min(len(first), len(second))
    while low < high:  # comparing slices is far quicker than a loop over tokens
        middle = (low + high + 1) // 2
        low, high = (middle, high) if first[low:middle] == second[low:middle] else (low, middle - 1)
    return low


def _free_chunks(start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The start and end of each read, and the fewest rows that it may have."""
    return ((at, min(end, at + LONGEST_READ), 0) for at in range(start, end, LONGEST_READ))


def _tiled_chunks(start: int, end: int) -> Iterator[tuple[int, int, int]]:
    while start < min(end, FIRST_TILED):
        stop = min(end, start + LONGEST_STEP, FIRST_TILED)
        yield start, stop, 0
        start = stop
    while start < end:
        stop = min(end, start + LONGEST_READ)
        if 0 < end - stop < SHORTEST_TILED:
            stop -= SHORTEST_TILED  # leave the last chunk enough that it needs no padding
        yield start, stop, SHORTEST_TILED
        start = stop


def _padded(tokens: Sequence[int], size: int) -> list[int]:
    return [*tokens, *[0] * (size - len(tokens))]


def _drafts(sequence: int, job: Job) -> Iterator[tuple[float, int, int]]:
    chance = 1.0
    for token, given in itertools.islice(job.guesses(), job.limit - len(job.tokens) - 1):
        if (chance := chance * given) < _LEAST_CHANCE:
            return
        yield chance, sequence, token


def _verify(job: Job, fed: Sequence[int], logits: Logits) -> None:
    """Advance `job` for as long as it chooses what was drafted."""
    for used, row in enumerate(logits, 1):
        job.advance(row)
        if job.done or used == len(fed) or job.tokens[-1] != fed[used]:
            break
