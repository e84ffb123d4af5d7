"""Score given tokens, as jobs for the schedulers that otherwise write answers.

The continuations of one context form a tree. A job walks it depth first, so the context and
whatever the continuations share are evaluated once, and no token is evaluated that nothing follows.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import fsum

from harness.backends.llama.arithmetic.sampling import Sampling
from harness.backends.llama.engine import Engine
from harness.backends.llama.schedule.scheduler import reading_order, shared_length
from harness.backends.llama.schedule.shapes import Logits
from harness.backends.llama.schedule.stake import timed
from harness.backends.llama.text.passages import Passage, Passages, Tokens
from harness.base.generation import Generation, Scored
from harness.statistics.ratios import block_count

_LEAST = -1e15  # for a token that the model rules out; JSON has no infinity
_AMPLE_CELLS = 4096  # a job is soon done, so a larger cache would only cost memory
_LONG_PREFIX = 128  # tokens


def score(
    requests: Sequence[Passages], engine: Engine, context: int
) -> Iterator[dict[int, Generation]]:
    """After each evaluation, the requests that it finished, by their index."""
    jobs = [scorings(passages, engine.sampling, rewinds=engine.rewinds) for passages in requests]
    owners = {job: index for index, own in enumerate(jobs) for job in own}
    longest = max(len(job.prompt) + job.limit for job in owners)
    total = min(sum(len(job.prompt) + job.limit for job in owners), max(_AMPLE_CELLS, 2 * longest))
    scheduler, seconds = engine.scheduler(longest, context, total), [0.0] * len(requests)
    for batch in _batches(list(owners)):
        for work in timed(scheduler.run(batch)):
            for job, spent in work.items():
                seconds[owners[job]] += spent
            ended = (n for n in map(owners.__getitem__, work) if all(job.done for job in jobs[n]))
            yield {n: _generation(requests[n], jobs[n], seconds[n]) for n in ended}


class Scorer:
    """One context and its continuations. After the last token of one, `tokens` may go back."""

    def __init__(self, passages: Sequence[Passage], sampling: Sampling) -> None:
        self.prompt: Sequence[int] = passages[0].context
        self.passages, self._sampling = passages, sampling
        self._branches = _branches(passages)
        self._depths = [0, *map(_parting, self._branches, self._branches[1:])]
        self.limit = sum(len(b) + 1 - d for b, d in zip(self._branches, self._depths, strict=True))
        self.tokens: list[int] = []
        self.logprobs = [[0.0] * len(passage.scored) for passage in passages]
        self._branch = 0

    @property
    def done(self) -> bool:
        return self._branch == len(self._branches)

    def advance(self, logits: Logits) -> None:
        row, path = self._sampling.log_probabilities(logits), tuple(self.tokens)
        for passage, found in zip(self.passages, self.logprobs, strict=True):
            if len(path) < len(found) and passage.scored[: len(path)] == path:
                found[len(path)] = float(row[passage.scored[len(path)]])
        if len(path) < len(branch := self._branches[self._branch]):
            self.tokens.append(branch[len(path)])
            return
        self._branch += 1
        if not self.done:
            self.tokens = list(self._branches[self._branch][: self._depths[self._branch]])
            self.limit -= len(path) + 1 - len(self.tokens)  # so that it counts the rows to come

    def guesses(self) -> Iterator[tuple[int, float]]:
        return ((token, 1.0) for token in self._branches[self._branch][len(self.tokens) :])


def scorings(passages: Passages, sampling: Sampling, *, rewinds: bool) -> list[Scorer]:
    """A job for each context. For a scheduler that cannot go back, one for each branch."""
    groups: dict[tuple[Tokens, Tokens], list[Passage]] = defaultdict(list)
    for passage in passages.parts:
        branch = passage.scored[:-1] if not rewinds else ()
        groups[passage.context, branch].append(passage)
    return [Scorer(group, sampling) for group in groups.values()]


def _generation(passages: Passages, jobs: Sequence[Scorer], seconds: float) -> Generation:
    slots: dict[int, list[float]] = defaultdict(list)
    found = dict(pair for job in jobs for pair in zip(job.passages, job.logprobs, strict=True))
    for passage in passages.parts:
        slots[passage.slot] += found[passage]
    sizes = {"size": passages.scored_size, "unscored": passages.unscored}
    return Generation(
        text="",
        finish="stop",
        prompt_tokens=max(len(passage.context) for passage in passages.parts),
        output_tokens=0,
        seconds=round(seconds, 6),
        prompt_digest=passages.digest,
        choices=[_scored(slots[slot]).but(**sizes) for slot in sorted(slots)],
        blocks=_blocks(slots[0]) if passages.is_text else None,
    )


def _scored(logprobs: list[float]) -> Scored:
    # fsum is exact, so neither the order nor the machine shows in it.
    return Scored(logprob=round(max(fsum(logprobs), _LEAST), 6) + 0.0, tokens=len(logprobs))


def _blocks(logprobs: list[float]) -> list[Scored] | None:
    count = block_count(len(logprobs))
    cuts = itertools.pairwise(len(logprobs) * n // count for n in range(count + 1))
    return [_scored(logprobs[start:end]) for start, end in cuts] if count > 1 else None


def _batches(jobs: list[Scorer]) -> Iterator[list[Scorer]]:
    """A new one starts with each long prefix, such as shots, which then outlasts a full cache."""
    order = [jobs[index] for index in reading_order([job.prompt for job in jobs])]
    links = [0, *(shared_length(a.prompt, b.prompt) for a, b in itertools.pairwise(order))]
    starts = [n for n in range(1, len(order) - 1) if links[n + 1] - links[n] >= _LONG_PREFIX]
    return (order[start:end] for start, end in itertools.pairwise([0, *starts, len(order)]))


def _branches(passages: Sequence[Passage]) -> list[Tokens]:
    """What is evaluated of each continuation, in order, unless another begins with it."""
    fed = sorted({passage.scored[:-1] for passage in passages})
    longer = itertools.pairwise(fed)
    return [*(first for first, second in longer if second[: len(first)] != first), fed[-1]]


def _parting(earlier: Tokens, later: Tokens) -> int:
    """The length of the first path along `later` that is not along `earlier`."""
    return shared_length(earlier, later) + 1
