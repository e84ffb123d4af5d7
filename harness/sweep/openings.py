"""KL divergence as a sweep with no `kl_tokens` has it: along the openings of answers and texts.

Only replaying or resuming such a sweep comes here. The reference's whole distributions wait in a
temporary file, whose size the kind's `kl_coverage` bounds.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from heapq import nsmallest
from pathlib import Path
from typing import IO, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from harness.analysis.against import Divergence
from harness.base.generation import Backend, Generation, Request
from harness.core.digest import digest_of
from harness.legacy.quirks import Quirks
from harness.run.folder import Run
from harness.run.record import Turn
from harness.statistics.intervals import rounded
from harness.statistics.ratios import ratio, summed

_Logprobs = NDArray[Any]  # of every next token


@runtime_checkable
class Inspectable(Protocol):
    def distributions(self, request: Request, tokens: Sequence[int]) -> Iterator[_Logprobs]: ...

    def scored_distributions(self, request: Request, most: int) -> Iterator[_Logprobs]: ...


@dataclass(frozen=True)
class Stretch:
    """The first `length` tokens that the reference wrote or scored in one turn."""

    case: str
    group: int  # of related cases
    turn: Turn
    length: int

    def distributions(self, backend: Inspectable) -> Iterator[_Logprobs]:
        request, written = self.turn.request, self.turn.generation.tokens
        if written:
            return backend.distributions(request, written[: self.length])
        return backend.scored_distributions(request, self.length)


@dataclass
class Reference:
    """Stretches of the reference run, and its log-probabilities at each of their tokens."""

    stretches: list[Stretch]
    template: str | None  # None: the suite uses no chat template
    file: IO[bytes]
    quirks: Quirks  # of the sweep
    vocabulary: int = 0
    sizes: list[int | None] = field(default_factory=list)  # of the requests, in tokens

    def record(self, backend: Backend) -> None:
        if isinstance(backend, Inspectable):
            self.sizes = self._sizes(backend)
            for _, row in self._follow(backend):
                self.vocabulary = len(row)
                self.file.write(row.astype(np.float32).tobytes())

    def divergence(self, backend: Backend) -> Divergence | None:
        """None if `backend` does not read the same prompts as the same tokens."""
        alike = self.vocabulary and self.template in (None, backend.identity.chat_template)
        if not (alike and isinstance(backend, Inspectable) and self._sizes(backend) == self.sizes):
            return None
        self.file.seek(0)
        groups, distances, agreed = [], [], 0
        for group, row in self._follow(backend):
            expected = np.frombuffer(self.file.read(4 * self.vocabulary), np.float32)
            if not len(row) == len(expected) == self.vocabulary:
                return None
            groups.append(group)
            distances.append(kl_divergence(expected, row))
            agreed += int(expected.argmax() == row.argmax())
        if self.file.read(1):
            return None
        found = Divergence(
            tokens=len(distances),
            kl_mean=round(float(np.mean(distances)), 6),
            kl_p99=round(float(np.quantile(distances, 0.99)), 6),
            kl_max=round(max(distances), 6),
            top_token_agreement=round(agreed / len(distances), 6),
        )
        if self.quirks.no_kl_interval:
            return found
        # The tokens of one case rise and fall together, so a group of cases is one observation.
        _, ends = ratio(summed((g, nats, 1) for g, nats in zip(groups, distances, strict=True)))
        interval = [rounded(max(0.0, end), 6) for end in ends] if ends else None
        return found.but(cases=len({each.case for each in self.stretches}), kl_interval=interval)

    def _sizes(self, backend: Backend) -> list[int | None]:
        sizes = (backend.measure(stretch.turn.request) for stretch in self.stretches)
        return [size.tokens if size else None for size in sizes]

    def _follow(self, backend: Inspectable) -> Iterator[tuple[int, _Logprobs]]:
        for stretch in self.stretches:
            yield from ((stretch.group, row) for row in stretch.distributions(backend))


@contextmanager
def reference_of(
    run: Run, template: str | None, scratch: Path, quirks: Quirks
) -> Iterator[Reference]:
    """`scratch` should be on a disk: the system's temporary folder is often in memory."""
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=scratch) as file:
        yield Reference(sample_stretches(run), template, file, quirks)


def sample_stretches(run: Run) -> list[Stretch]:
    """All the run's turns, or as many as fit, chosen by a hash of the case and not by place."""
    room, of_one, most_turns = run.suite.kind.kl_coverage
    lengths = (
        (digest_of([record.case, record.repeat, step]), length)
        for record in run.records()
        for step, generation in enumerate(record.generations)
        if (length := length_of(generation))
    )
    taken = {}
    for key, length in nsmallest(most_turns, lengths):
        taken[key] = min(length, of_one, room)
        room -= taken[key]
    stretches = [
        Stretch(record.case, run.suite.relations.clusters[record.case], turn, count)
        for record in run.records()
        for step, turn in enumerate(record.turns)
        if (count := taken.get(digest_of([record.case, record.repeat, step])))
    ]
    # Neighbours then share their prompts' beginnings, which the engine evaluates once.
    return sorted(stretches, key=_reading_order)


def length_of(generation: Generation) -> int:
    return len(generation.tokens or ()) + sum(each.tokens for each in generation.choices or ())


def _reading_order(stretch: Stretch) -> tuple[list[str], list[int], str]:
    request, written = stretch.turn.request, stretch.turn.generation.tokens or []
    return [m.content for m in request.messages], written[: stretch.length], stretch.case


def kl_divergence(reference: _Logprobs, other: _Logprobs) -> float:
    """KL(reference || other) in nats, from log-probabilities."""
    possible = np.isfinite(reference)
    expected = reference[possible].astype(np.float64)
    # Rounding can leave two all but equal distributions a hair below zero.
    return max(0.0, float(np.sum(np.exp(expected) * (expected - other[possible]))))
