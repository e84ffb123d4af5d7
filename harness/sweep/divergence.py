"""How far a level's next-token distributions are from the reference's, at the latter's tokens.

The reference's distributions are kept in the cache, so that one model is in memory at a time and a
later sweep need not compute them. A replay measures again, so the choice of tokens never changes.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from heapq import nsmallest
from itertools import accumulate, count
from pathlib import Path
from typing import IO, Protocol, runtime_checkable

from harness import __version__
from harness.analysis.against import Divergence, Portion
from harness.base.generation import Backend, PromptSize, Request
from harness.core.digest import digest_of
from harness.legacy.quirks import Quirks
from harness.run.folder import Run
from harness.statistics.intervals import rounded
from harness.statistics.ratios import FEWEST_GROUPS, block_count, ratio
from harness.sweep import openings
from harness.sweep.distributions import Logprobs, Sketch
from harness.sweep.kept import kept_file

log = logging.getLogger(__name__)

_Step = tuple[int, int, Logprobs]  # a position in the context, its token, and what was expected
_FIRST_SPAN = 256  # positions; each later span is as long as all before it


@runtime_checkable
class Inspectable(Protocol):
    def measure(self, request: Request) -> PromptSize | None: ...

    def distributions(self, request: Request, tokens: Sequence[int]) -> Iterator[Logprobs]: ...

    def sampled_distributions(self, request: Request, most: int) -> Iterator[_Step]: ...


@dataclass(frozen=True)
class Stretch:
    """`length` of the tokens that the reference wrote or scored in one turn."""

    case: str
    group: int  # of related cases
    family: str | None
    request: Request
    written: Sequence[int]
    length: int


@dataclass
class Sketches:
    """Stretches of the reference run, and a sketch of its distribution at each of their tokens."""

    stretches: list[Stretch]
    template: str | None  # None: the suite uses no chat template
    cache: Path
    stack: ExitStack
    file: IO[bytes] | None = None

    def record(self, backend: Backend) -> None:
        """It evaluates nothing if the cache has these very weights' distributions there."""
        if not (isinstance(backend, Inspectable) and self.stretches):
            return

        def write(file: IO[bytes]) -> None:
            log.info(f"Recording the distributions of {backend.identity.model}.")
            numbers = count()
            for stretch in self.stretches:
                for position, token, row in _follow(stretch, backend):
                    if not (number := next(numbers)):
                        file.write(_vocabulary(row))
                    Sketch.of(row, position, token, number).write(file)
            backend.confirm()

        asked = [digest_of([s.request.plain(), s.written, s.length]) for s in self.stretches]
        key = [__version__, backend.identity.plain({"model", "commit", "imatrix"}), asked]
        self.file = self.stack.enter_context(kept_file(self.cache, digest_of(key), write))

    def divergence(self, backend: Backend) -> Divergence | None:
        """None if `backend` does not read the same prompts as the same tokens."""
        alike = self.template in (None, backend.identity.chat_template)
        if not (self.file and alike and isinstance(backend, Inspectable)):
            return None
        self.file.seek(0)
        vocabulary, tally = self.file.read(4), _Tally()
        few = len({stretch.group for stretch in self.stretches}) < FEWEST_GROUPS
        for stretch in self.stretches:
            blocks = block_count(stretch.length) if few else 1
            for offset, (position, token, row) in enumerate(_follow(stretch, backend)):
                expected = Sketch.read(self.file)
                if not expected or (*expected[:2], vocabulary) != (
                    position,
                    token,
                    _vocabulary(row),
                ):
                    return None
                # Tokens rise and fall together, so related cases, or a block, are one observation.
                group = stretch.group, offset * blocks // stretch.length
                tally.add(expected.divergence(row), group, position, stretch.family)
                tally.agreed += expected.best == int(row.argmax())
        if self.file.read(1):
            return None
        return tally.figures(cases=len({stretch.case for stretch in self.stretches}))


def _follow(stretch: Stretch, engine: Inspectable) -> Iterator[_Step]:
    if not stretch.written:
        return engine.sampled_distributions(stretch.request, stretch.length)
    prompt = engine.measure(stretch.request)
    rows = engine.distributions(stretch.request, stretch.written)
    return zip(count(prompt.tokens if prompt else 0), stretch.written, rows, strict=False)


def _vocabulary(row: Logprobs) -> bytes:
    return len(row).to_bytes(4, "little")


@dataclass
class _Sum:
    nats: float = 0
    tokens: int = 0

    def portion(self, name: str) -> Portion:
        return Portion(name=name, tokens=self.tokens, kl_mean=round(self.nats / self.tokens, 6))


@dataclass
class _Tally:
    """It holds nothing for each token."""

    agreed: int = 0
    most: float = 0
    sizes: Counter[float] = field(default_factory=Counter)  # of KL, to three digits
    groups: dict[Hashable, _Sum] = field(default_factory=lambda: defaultdict(_Sum))
    spans: dict[int, _Sum] = field(default_factory=lambda: defaultdict(_Sum))
    families: dict[str, _Sum] = field(default_factory=lambda: defaultdict(_Sum))

    def add(self, nats: float, group: Hashable, position: int, family: str | None) -> None:
        self.most = max(self.most, nats)
        self.sizes[float(f"{round(nats, 6):.3g}")] += 1
        span = (position // _FIRST_SPAN).bit_length()
        for total in (self.groups[group], self.spans[span], self.families[family or "(none)"]):
            total.nats += nats
            total.tokens += 1

    def figures(self, cases: int) -> Divergence:
        tokens, sizes, most = self.sizes.total(), sorted(self.sizes), round(self.most, 6)
        ranks = zip(sizes, accumulate(map(self.sizes.__getitem__, sizes)), strict=True)
        mean, ends = ratio([(total.nats, total.tokens) for total in self.groups.values()])
        families = [self.families[name].portion(name) for name in sorted(self.families)]
        return Divergence(
            tokens=tokens,
            kl_mean=round(mean, 6),
            kl_p99=min(most, next(size for size, rank in ranks if 100 * rank >= 99 * tokens)),
            kl_max=most,
            top_token_agreement=round(self.agreed / tokens, 6),
            cases=cases,
            kl_interval=[rounded(max(0.0, end), 6) for end in ends] if ends else None,
            by_position=[self.spans[span].portion(_span(span)) for span in sorted(self.spans)],
            by_family=families if len(families) > 1 else None,
        )


def _span(number: int) -> str:
    end = _FIRST_SPAN << number
    return f"{end // 2 if number else 0}-{end - 1}"


Reference = Sketches | openings.Reference


@contextmanager
def reference_of(
    run: Run, cache: Path, quirks: Quirks, tokens: int | None = None
) -> Iterator[Reference]:
    """Along so many `tokens`. A sweep that names no number was measured along openings."""
    template = run.info.identity.chat_template if run.suite.settings.chat else None
    with ExitStack() as stack:
        if tokens is None:
            yield stack.enter_context(openings.reference_of(run, template, cache, quirks))
        else:
            yield Sketches(sample_stretches(run, tokens), template, cache, stack)


def sample_stretches(run: Run, room: int) -> list[Stretch]:
    """All the run's tokens, or pieces of one context each, which a hash of the case picks."""
    suite = run.suite
    piece = suite.kind.kl_piece or suite.settings.context
    pieces = (
        (digest_of([*turn, start]), turn, min(piece, length - start))
        for record in run.records()
        for step, generation in enumerate(record.generations)
        for turn, length in [((record.case, record.repeat, step), openings.length_of(generation))]
        for start in range(0, length, piece)
    )
    taken = Counter[tuple[str, int, int]]()
    for _, turn, size in nsmallest(room, pieces):
        taken[turn] += min(size, room)
        if (room := room - size) <= 0:
            break
    stretches = []
    for record in run.records():
        for step, each in enumerate(record.turns):
            if length := taken[record.case, record.repeat, step]:
                group, family = (
                    suite.relations.clusters[record.case],
                    suite.cases[record.case].family,
                )
                written = (each.generation.tokens or [])[:length]
                stretches.append(Stretch(record.case, group, family, each.request, written, length))
    # Neighbours then share their prompts' beginnings, which the engine evaluates once.
    return sorted(
        stretches, key=lambda s: ([m.content for m in s.request.messages], s.written, s.case)
    )
