"""The audit: could these weights have written answers that do not repeat here, rounding otherwise?

Each stored answer is fed back, and a token's *gap* is how far it lies below the best allowed one.
docs/verifying.md has the honest and forged runs that the bounds were set from.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from harness.documents import brief
from harness.errors import Finding
from harness.generation import Generation, Identity, Request, Retracing
from harness.run.record import Record

TOKEN_GAP = 0.5  # in logits: the least tolerance for one token
TOKENS_PER_TOLERANCE = 300  # all gaps may add up to one tolerance, and one more for so many tokens

_CONTESTED = 10  # a token that leads by more has no rival that matters
_AT_ONCE = 64


class Audit:
    """Some weights round far worse than others. A second judge shows by how much."""

    def __init__(self, writer: Identity) -> None:
        self._writer = writer
        self._edits: list[Finding] = []  # what no rounding explains
        self._gaps: list[tuple[str, list[float]]] = []  # of each answer; below 0 for a best token
        self._tolerance = TOKEN_GAP

    def hear(self, judge: Retracing, records: Iterable[Record]) -> None:
        """Of two judges a token gets the smaller gap, and how far they differ is tolerated."""
        earlier, self._gaps, self._edits = self._gaps, [], []
        turns = ((record.name, turn) for record in records for turn in record.turns)
        while batch := list(islice(turns, _AT_ONCE)):
            answers = [(turn.request, turn.generation) for _, turn in batch]
            retraced = judge.retrace(answers, self._writer)
            for (name, _), answer, found in zip(batch, answers, retraced, strict=True):
                problem = self._edit(*answer, found)
                self._edits += [Finding(f"audit, {name}", problem)] if problem else []
                margins = [] if problem else found.margins or []
                self._gaps.append((name, [-margin for margin in margins]))
        for (_, first), (_, second) in zip(earlier, self._gaps, strict=False):
            if len(first) == len(second):  # a server's text may have been split otherwise
                moved = (abs(a - b) for a, b in zip(first, second, strict=True) if a > -_CONTESTED)
                self._tolerance = max([self._tolerance, *moved])
                second[:] = map(min, first, second)

    @property
    def doubtful(self) -> bool:
        """Whether only its gaps speak against the run."""
        return not self._edits and any(self.findings())

    def findings(self) -> Iterator[Finding]:
        yield from self._edits
        for name, gaps in self._gaps:
            if (gap := max(gaps, default=0)) > self._tolerance:
                problem = (
                    f"token number {gaps.index(gap)} lies {gap:.2f} below the best allowed one"
                )
                reach = f"rounding explains up to {self._tolerance:.2f}"
                yield Finding(f"audit, {name}", f"{problem}, and {reach}")
        figures = self.figures()
        most = self._tolerance * (1 + figures["tokens"] / TOKENS_PER_TOLERANCE)
        if (total := figures["total_gap"]) > most:
            problem = "too many tokens lie below the best one for rounding; the sum of their gaps"
            yield Finding("audit", problem, f"at most {most:.2f}", f"{total:.2f}")

    def figures(self) -> dict[str, float]:
        below = [gap for _, gaps in self._gaps for gap in gaps if gap > 0]
        return {
            "tokens": sum(len(gaps) for _, gaps in self._gaps),
            "below_best": len(below),
            "largest_gap": max(below, default=0.0),
            "total_gap": round(sum(below), 6),
            "tolerance": round(self._tolerance, 6),
        }

    def __str__(self) -> str:
        return (
            "audit: {below_best} of {tokens} tokens lie below the best allowed one, by at most "
            "{largest_gap:.2f} and by {total_gap:.2f} in all; the tolerance is {tolerance:.2f}"
        ).format_map(self.figures())

    def _edit(self, request: Request, stored: Generation, found: Generation) -> str | None:
        names = ["thinking", "text", "finish"]
        if self._writer.arithmetic:
            names += ["tokens", "output_tokens", "prompt_tokens", "prompt_digest"]
        elif obstacle := _obstacle(request, stored, found):
            return f"the audit cannot judge it, since {obstacle}"
        else:  # a server's grammar lets white space and an end token follow the answer
            stored, found = (side.but(text=side.text.strip()) for side in (stored, found))
        for name in names:
            if getattr(stored, name) != getattr(found, name):
                return f"feeding it back gives another {name}: {brief(getattr(found, name), 50)}"
        return None


def _obstacle(request: Request, stored: Generation, found: Generation) -> str | None:
    """Why a server's answer cannot be followed."""
    if request.temperature:
        return "a server's sampling noise is unknown"
    if request.thinking or stored.thinking:
        return "a server does not return the thinking as it was written"
    if stored.prompt_digest != found.prompt_digest:
        return "the server did not record the prompt that the weights' own template renders"
    return None
