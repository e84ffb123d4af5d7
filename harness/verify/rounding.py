"""The audit: could these weights have written answers that do not repeat here, rounding otherwise?

Each stored answer is fed back. A token's *gap* is how far it lies below the best allowed one, and
its *drift* is how far its stored log-probability lies from the one that is found. Scored choices
and texts have drift alone.
benchmarks/audit.py has the honest and forged runs that the bounds were set from.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice
from math import sqrt

from harness.base.errors import Finding
from harness.base.generation import Arithmetic, Generation, Identity, Request, Retracing
from harness.core.strict_json import brief
from harness.run.record import Record

TOKEN_GAP = 0.5  # in logits: the least tolerance for one token
TOKENS_PER_TOLERANCE = 300  # all gaps may add up to one tolerance, and one more for so many tokens
TOKEN_DRIFT = 0.004  # in nats: the least tolerance for the mean over a run
DRIFT_PER_DISAGREEMENT = 2  # or so many times what the two judges differ by
ANSWER_DRIFTS = 3  # one answer may drift so many times as far as the run

_JUDGES: tuple[Arithmetic | None, ...] = (None, Arithmetic.LLAMA_CPP)  # None: portable if it can
_CONTESTED = 10  # a token that leads by more has no rival that matters
_AT_ONCE = 64
_DRIFTED = "the stored log-probabilities are not those of these weights; their differences in all"


@dataclass
class _Answer:
    name: str
    gaps: Sequence[float] = ()  # below 0 for a best token
    logprobs: Sequence[float] = ()  # as found, and only where the run stored its own
    drift: float = 0.0  # summed over its tokens
    tokens: int = 0
    # What its drift grows with: tokens, or the root of those whose errors partly cancel in a sum.
    size: float = 0


def audit(
    writer: Identity,
    opener: Callable[[Arithmetic | None], AbstractContextManager[object]],
    records: Callable[[], Iterable[Record]],
) -> "Audit":
    heard = Audit(writer)
    for arithmetic in _JUDGES:
        with opener(arithmetic) as judge:
            assert isinstance(judge, Retracing)
            heard.hear(judge, records())
        if not heard.doubtful:
            break
    return heard


class Audit:
    """Some weights round far worse than others. A second judge shows by how much."""

    def __init__(self, writer: Identity) -> None:
        self._writer = writer
        self._edits: list[Finding] = []  # what no rounding explains
        self._answers: list[_Answer] = []
        self._tolerance, self._drift_tolerance = TOKEN_GAP, TOKEN_DRIFT

    def hear(self, judge: Retracing, records: Iterable[Record]) -> None:
        earlier, self._answers, self._edits = self._answers, [], []
        turns = ((record.name, turn) for record in records for turn in record.turns)
        while batch := list(islice(turns, _AT_ONCE)):
            answers = [(self._as_applied(turn.request), turn.generation) for _, turn in batch]
            retraced = judge.retrace(answers, self._writer)
            for (name, turn), found in zip(batch, retraced, strict=True):
                self._answers.append(answer := _Answer(name))
                if problem := self._edit(turn.request, turn.generation, found):
                    self._edits.append(Finding(f"audit, {name}", problem))
                    continue
                answer.gaps = [-margin for margin in found.margins or ()]
                counts = [each.tokens for each in found.choices or ()] or [1] * len(answer.gaps)
                answer.tokens, answer.size = sum(counts), sum(map(sqrt, counts))
                if self._writer.arithmetic or found.choices:
                    answer.logprobs = _logprobs(found)
                    answer.drift = _distance(answer.logprobs, _logprobs(turn.generation))
        if earlier:
            self._weigh(earlier)

    def _as_applied(self, request: Request) -> Request:
        """No server holds calls to our grammar."""
        return request if self._writer.arithmetic else request.but(constrain_calls=False)

    def _weigh(self, earlier: list[_Answer]) -> None:
        """Of two judges a token gets the smaller gap, and how far they differ is tolerated."""
        disagreement = 0.0
        for first, second in zip(earlier, self._answers, strict=True):
            if len(first.gaps) == len(second.gaps):  # a server's text may be split otherwise
                pairs = list(zip(first.gaps, second.gaps, strict=True))
                moved = (abs(a - b) for a, b in pairs if a > -_CONTESTED)
                self._tolerance = max([self._tolerance, *moved])
                second.gaps, second.drift = list(map(min, pairs)), first.drift
                disagreement += _distance(first.logprobs, second.logprobs)
        mean = disagreement / max(1, self._size)
        self._drift_tolerance = max(TOKEN_DRIFT, DRIFT_PER_DISAGREEMENT * mean)

    @property
    def _tokens(self) -> int:
        return sum(answer.tokens for answer in self._answers)

    @property
    def _size(self) -> float:
        return sum(answer.size for answer in self._answers)

    @property
    def doubtful(self) -> bool:
        """Whether only its gaps and drift speak against the run."""
        return not self._edits and any(self.findings())

    def findings(self) -> Iterator[Finding]:
        yield from self._edits
        for answer in self._answers:
            where = f"audit, {answer.name}"
            if (gap := max(answer.gaps, default=0)) > self._tolerance:
                problem = f"token number {answer.gaps.index(gap)} lies {gap:.2f} below the best"
                reach = f"rounding explains up to {self._tolerance:.2f}"
                yield Finding(where, f"{problem} allowed one, and {reach}")
            elif answer.drift > (most := self._most_drift(ANSWER_DRIFTS * answer.size)):
                yield Finding(where, _DRIFTED, f"at most {most:.2f}", f"{answer.drift:.2f}")
        most = self._tolerance * (1 + self._tokens / TOKENS_PER_TOLERANCE)
        if (total := self.figures()["total_gap"]) > most:
            problem = "too many tokens lie below the best one for rounding; the sum of their gaps"
            yield Finding("audit", problem, f"at most {most:.2f}", f"{total:.2f}")
        total = sum(answer.drift for answer in self._answers)
        if total > (most := self._most_drift(self._size)):
            yield Finding("audit", _DRIFTED, f"at most {most:.2f}", f"{total:.2f}")

    def _most_drift(self, size: float) -> float:
        """The first term is for short answers, in which one token can outweigh the rest."""
        return self._tolerance + size * self._drift_tolerance

    def figures(self) -> dict[str, float]:
        below = [gap for answer in self._answers for gap in answer.gaps if gap > 0]
        figures = {
            "tokens": self._tokens,
            "below_best": len(below),
            "largest_gap": max(below, default=0.0),
            "total_gap": sum(below),
            "tolerance": self._tolerance,
        }
        if self._writer.arithmetic or self._scored:
            drift = sum(answer.drift for answer in self._answers) / max(1, self._size)
            figures |= {"drift": drift, "drift_tolerance": self._drift_tolerance}
        return {name: round(figure, 6) for name, figure in figures.items()}

    @property
    def _scored(self) -> bool:
        return any(answer.tokens and not answer.gaps for answer in self._answers)

    def __str__(self) -> str:
        if self._scored:
            return (
                "audit: over {tokens} scored tokens, the log-probabilities drift by {drift:.4f}; "
                "the tolerance is {drift_tolerance:.4f}"
            ).format_map(self.figures())
        return (
            "audit: {below_best} of {tokens} tokens lie below the best allowed one, by at most "
            "{largest_gap:.2f} and by {total_gap:.2f} in all; the tolerance is {tolerance:.2f}"
        ).format_map(self.figures())

    def _edit(self, request: Request, stored: Generation, found: Generation) -> str | None:
        names = ["thinking", "text", "finish", "tool_calls", "choices"]
        if found.choices:
            return _recount(stored, found, whole=bool(self._writer.arithmetic))
        if request.temperature and request.filters:
            return "the audit cannot judge it, since rounding also decides what a sampler cuts off"
        if self._writer.arithmetic:
            names += ["tokens", "output_tokens", "prompt_tokens", "prompt_digest"]
        elif obstacle := _obstacle(request, stored, found):
            return f"the audit cannot judge it, since {obstacle}"
        else:  # a server's grammar lets white space and an end token follow the answer
            stored, found = (side.but(text=side.text.strip()) for side in (stored, found))
        for name in names:
            if getattr(stored, name) != getattr(found, name):
                return f"feeding it back gives another {name}: {brief(getattr(found, name), 50)}"
        if self._writer.arithmetic and len(stored.logprobs or ()) != len(found.logprobs or ()):
            return "its tokens do not each have a log-probability, as those written in process do"
        return None


def _recount(stored: Generation, found: Generation, *, whole: bool) -> str | None:
    """Rounding moves a log-probability, and nothing else that scoring stores."""
    bare = [
        side.but(seconds=None, worker=None, choices=None, blocks=None) for side in (stored, found)
    ]
    counts = [[each.tokens for each in side.choices or ()] for side in (stored, found)]
    if counts[0] != counts[1] or (whole and bare[0] != bare[1]):
        return "scoring it again gives other tokens or another prompt"
    return None


def _logprobs(generation: Generation) -> list[float]:
    return [each.logprob for each in generation.choices or ()] or generation.logprobs or []


def _distance(one: Sequence[float], other: Sequence[float]) -> float:
    return sum(abs(a - b) for a, b in zip(one, other, strict=True))


def _obstacle(request: Request, stored: Generation, found: Generation) -> str | None:
    """Why a server's answer cannot be followed."""
    if request.temperature:
        return "a server's sampling noise is unknown"
    if request.thinking or stored.thinking:
        return "a server does not return the thinking as it was written"
    if stored.tool_calls:
        return "the server did not return its calls as they were written"
    if stored.prompt_digest != found.prompt_digest:
        return "the server did not record the prompt that the weights' own template renders"
    return None
