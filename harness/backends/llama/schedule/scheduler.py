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
from collections.abc import Callable, Iterable, Iterator, Sequence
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
    def __init__(self, cache: Cache, grain: int, tiled: bool, *, joint: bool = False) -> None:
        """`joint`: whether one read may have several prompts, which makes short ones cheaper."""
        self._cache, self._grain, self._joint = cache, grain, joint
        self._chunks = _tiled_chunks if tiled else _free_chunks
        self._top = 0
        self._unread: list[TokenRun] = []  # the next read, which `_top` and `_held` already count
        self._live: dict[int, J] = {}  # by sequence, the one that has waited longest first
        # Each sequence's read tokens, and from which position the cells are its own, the oldest
        # first. The first entry lies at the very bottom of the cache.
        self._held: dict[int, tuple[Sequence[int], int]] = {}

    def run(
        self, jobs: Iterable[J], at_once: Callable[[], int] = lambda: _FULL_STEP
    ) -> Iterator[dict[J, int]]:
        """Yield after each evaluation how many rows went to which job.

        Only the oldest `at_once()` jobs advance. See `reading_order` and `Stake`.
        """
        self._live = {}
        waiting = iter(jobs)
        job = next(waiting, None)
        while job is not None:
            self._empty(job.prompt)
            assert self._admits(job), "the cache is too small for this job"
            rows = 0
            while self._live or self._admits(job):
                read, work = 0, {}
                while job and rows < _FULL_STEP and read < _READ_BETWEEN_STEPS:
                    if len(self._live) >= at_once() or not self._admits(job):
                        break
                    sequence, tokens = self._start(job.prompt)
                    self._live[sequence], work[job] = job, tokens
                    if not self._unread:
                        yield work
                        work = {}
                    job, rows, read = next(waiting, None), rows + 1, read + tokens
                if work:
                    self._read()
                    yield work
                yield (work := self._step(at_once()))
                # Cases that have ended leave room in the next step.
                rows = max(len(self._live), sum(n for job, n in work.items() if not job.done))

    def follow(self, prompt: Sequence[int], tokens: Sequence[int]) -> Iterator[Logits]:
        """The logits from which each of `tokens` would be chosen after `prompt`."""
        self._live = {}
        self._empty(prompt)
        sequence, _ = self._start(prompt)
        self._read()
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
        if self._unread:  # an interrupt came first, so `_held` promises too much
            self._unread, self._held = [], {}
        bottom, (held, _) = next(iter(self._held.items()), (_KEEPER, ((), 0)))
        self._top = shared_length(held, prompt[:-1])
        self._held = {bottom: (held[: self._top], 0)} if self._top else {}
        for sequence in range(SEQUENCES):
            self._cache.drop(sequence, self._top if sequence == bottom else 0)

    def _start(self, prompt: Sequence[int]) -> tuple[int, int]:
        """Give `prompt`, but for its last token, a sequence. Returns it and its new tokens."""
        tokens = prompt[:-1]
        source, shared = self._nearest(prompt)
        if any(run.sequence == source and run.start < shared for run in self._unread):
            self._read()
        if shared == self._top > 0 and not self._live and len(self._held) == 1:
            sequence, own = source, 0  # the cache holds this prefix and nothing else
        else:
            sequence, own = self._vacancy(source), shared
            self._cache.share(source, sequence, 0, shared)
        for start, end, least in self._chunks(shared, len(tokens)):
            if _rows(self._unread) + end - start > LONGEST_READ:
                self._read()
            self._unread.append(TokenRun(sequence, start, tokens[start:end]))
            self._top += end - start
            if not self._joint:
                self._read(least)
        self._held[sequence] = (tokens, own)
        return sequence, len(tokens) - shared

    def _read(self, least: int = 0) -> None:
        if not self._unread:
            return
        *others, (sequence, start, tokens) = self._unread
        rows = _rows(self._unread)
        # Rows left over from blocks cost more than the padding that completes one.
        padding = [0] * (max(least, self._rounded(rows + -rows % _BLOCK)) - rows)
        self._cache.read(*others, TokenRun(sequence, start, [*tokens, *padding]))
        self._cache.drop(sequence, start + len(tokens))
        self._unread = []

    def _vacancy(self, source: int) -> int:
        for sequence in range(_PADDING + 1, SEQUENCES):
            if sequence not in self._held:
                return sequence
        finished = (key for key in list(self._held)[1:] if key not in self._live and key != source)
        sequence = next(finished)
        self._cache.share(sequence, _KEEPER, self._held.pop(sequence)[1])
        self._cache.drop(sequence)
        return sequence

    def _plan(self, at_once: int) -> list[TokenRun]:
        """Take rows, likeliest first and a block at a time, while tokens per cost rise."""
        rows = self._candidates(at_once)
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

    def _candidates(self, at_once: int) -> Iterator[tuple[float, int, int]]:
        """(chance of being useful, sequence, token): each job's last token, then the drafts."""
        oldest = [sequence for sequence in self._held if sequence in self._live][:at_once]
        advancing = [(sequence, job) for sequence, job in self._live.items() if sequence in oldest]
        for sequence, job in advancing:
            yield 1.0, sequence, (job.tokens or job.prompt)[-1]
        drafts = (_drafts(sequence, job) for sequence, job in advancing)
        likeliest = heapq.merge(*drafts, key=lambda row: -row[0])
        yield from itertools.islice(likeliest, max(0, self._slack()))

    def _step(self, at_once: int) -> dict[J, int]:
        runs = self._plan(at_once)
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
        rows = _rows(runs)
        # Padding has a sequence of its own, where it has almost nothing to attend to.
        padding = [TokenRun(_PADDING, 0, [0] * (-rows % self._grain))] if rows % self._grain else []
        logits = self._cache.step(runs + padding)
        self._cache.drop(_PADDING)
        self._top += rows
        return logits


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


def _rows(runs: Iterable[TokenRun]) -> int:
    return sum(len(run.tokens) for run in runs)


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
