"""How far a level's next-token distributions are from the reference's, along the latter's answers.

The reference's distributions wait in a temporary file, so that one model is in memory at a time.
The file's size is bounded by taking at most `MOST_TOKENS` positions.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from heapq import nsmallest
from pathlib import Path
from typing import IO, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from harness.digest import digest_of
from harness.generation import Backend, Request
from harness.run.folder import Run
from harness.run.record import Turn
from harness.sweep.document import Divergence

MOST_TOKENS = 4096


@runtime_checkable
class Inspectable(Protocol):
    def distributions(self, request: Request, tokens: Sequence[int]) -> Iterator[NDArray[Any]]: ...


@dataclass
class Reference:
    """Answers of the reference run, and its log-probabilities at each of their tokens."""

    answers: list[tuple[Turn, list[int]]]
    template: str | None
    file: IO[bytes]
    vocabulary: int = 0

    def record(self, backend: Backend) -> None:
        for row in self._follow(backend) if isinstance(backend, Inspectable) else ():
            self.vocabulary = len(row)
            self.file.write(row.astype(np.float32).tobytes())

    def divergence(self, backend: Backend) -> Divergence | None:
        """None if `backend` does not read the same prompts as the same tokens."""
        alike = self.vocabulary and backend.identity.chat_template == self.template
        if not (alike and isinstance(backend, Inspectable)):
            return None
        for turn, _ in self.answers:
            size = backend.measure(turn.request)
            if size is None or size.tokens != turn.generation.prompt_tokens:
                return None
        self.file.seek(0)
        distances, agreed = [], 0
        for row in self._follow(backend):
            if len(row) != self.vocabulary:
                return None
            expected = np.frombuffer(self.file.read(4 * self.vocabulary), np.float32)
            distances.append(kl_divergence(expected, row))
            agreed += int(expected.argmax() == row.argmax())
        return Divergence(
            tokens=len(distances),
            kl_mean=round(float(np.mean(distances)), 6),
            kl_p99=round(float(np.quantile(distances, 0.99)), 6),
            kl_max=round(max(distances), 6),
            top_token_agreement=round(agreed / len(distances), 6),
        )

    def _follow(self, backend: Inspectable) -> Iterator[NDArray[Any]]:
        for turn, tokens in self.answers:
            yield from backend.distributions(turn.request, tokens)


@contextmanager
def reference_of(run: Run, scratch: Path) -> Iterator[Reference]:
    """`scratch` should be on a disk: the system's temporary folder is often in memory."""
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=scratch) as file:
        yield Reference(sample_answers(run), run.info.identity.chat_template, file)


def sample_answers(run: Run) -> list[tuple[Turn, list[int]]]:
    """All the run's answers, or as many as fit, chosen by a hash of the case and not by place."""
    lengths = (
        (digest_of([record.case, record.repeat, step]), len(turn.generation.tokens))
        for record in run.records()
        for step, turn in enumerate(record.turns)
        if turn.generation.tokens
    )
    taken, room = {}, MOST_TOKENS
    for key, length in nsmallest(MOST_TOKENS, lengths):
        if room:
            taken[key] = min(length, room)
            room -= taken[key]
    answers = [
        (turn, (turn.generation.tokens or [])[:count])
        for record in run.records()
        for step, turn in enumerate(record.turns)
        if (count := taken.get(digest_of([record.case, record.repeat, step])))
    ]
    # Neighbours then share their prompts' beginnings, which the engine evaluates once.
    return sorted(answers, key=lambda a: ([m.content for m in a[0].request.messages], a[1]))


def kl_divergence(reference: NDArray[Any], other: NDArray[Any]) -> float:
    """KL(reference || other) in nats, from log-probabilities."""
    possible = np.isfinite(reference)
    expected = reference[possible].astype(np.float64)
    # Rounding can leave two all but equal distributions a hair below zero.
    return max(0.0, float(np.sum(np.exp(expected) * (expected - other[possible]))))
