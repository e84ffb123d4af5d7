"""The audit: could these weights have written answers that do not repeat here, rounding otherwise?

Each stored answer is fed back, and a token's *gap* is how far it lies below the best allowed one.
docs/verifying.md has the honest and forged runs that the two bounds were set from.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from harness.documents import brief
from harness.errors import Finding
from harness.generation import Generation, Identity, Request, Retracing
from harness.run.record import Record

TOKEN_GAP = 0.5  # in logits, for any one token
MEAN_GAP = 0.003  # for each token of the run; with one TOKEN_GAP, what all gaps may add up to

_AT_ONCE = 64


class Audit:
    def __init__(self, records: Iterable[Record], writer: Identity, judge: Retracing) -> None:
        self.findings: list[Finding] = []
        self._writer, self._tokens = writer, 0
        self._gaps: list[float] = []
        turns = ((record.name, turn) for record in records for turn in record.turns)
        while batch := list(islice(turns, _AT_ONCE)):
            answers = [(turn.request, turn.generation) for _, turn in batch]
            retraced = judge.retrace(answers, writer)
            for (name, _), answer, found in zip(batch, answers, retraced, strict=True):
                self.findings += (Finding(f"audit, {name}", p) for p in self._judge(*answer, found))
        if (total := sum(self._gaps)) > (most := TOKEN_GAP + MEAN_GAP * self._tokens):
            problem = (
                "too many tokens lie below the best one for rounding to explain; the gaps' sum"
            )
            self.findings.append(Finding("audit", problem, f"at most {most:.2f}", f"{total:.2f}"))

    def figures(self) -> dict[str, float]:
        return {
            "tokens": self._tokens,
            "below_best": len(self._gaps),
            "largest_gap": max(self._gaps, default=0.0),
            "total_gap": round(sum(self._gaps), 6),
        }

    def __str__(self) -> str:
        return (
            f"audit: {len(self._gaps)} of {self._tokens} tokens lie below the best allowed one, by "
            f"at most {max(self._gaps, default=0):.3f}, and by {sum(self._gaps):.3f} in all"
        )

    def _judge(self, request: Request, stored: Generation, found: Generation) -> Iterator[str]:
        served = self._writer.arithmetic is None
        if served and (obstacle := _obstacle(request, stored, found)):
            yield f"the audit cannot judge it, since {obstacle}"
            return
        gaps = [-margin for margin in found.margins or []]
        self._tokens += len(gaps)
        self._gaps += (gap for gap in gaps if gap > 0)
        if (largest := max(gaps, default=0)) > TOKEN_GAP:
            yield (
                f"token number {gaps.index(largest)} lies {largest:.2f} below the best allowed "
                f"one, and rounding explains up to {TOKEN_GAP}"
            )
        if served:  # a server's grammar lets white space and an end token follow the answer
            ends = (g.but(text=g.text.strip()) for g in (stored, found))
            stored, found = ends
        counted = () if served else ("tokens", "output_tokens", "prompt_tokens", "prompt_digest")
        for name in ("thinking", "text", "finish", *counted):
            if getattr(stored, name) != getattr(found, name):
                yield f"feeding it back gives another {name}: {brief(getattr(found, name), 50)}"
                return


def _obstacle(request: Request, stored: Generation, found: Generation) -> str | None:
    """Why a server's answer cannot be followed."""
    if request.temperature:
        return "a server's sampling noise is unknown"
    if request.thinking or stored.thinking:
        return "a server does not return the thinking as it was written"
    if stored.prompt_digest != found.prompt_digest:
        return "the server did not record the prompt that the weights' own template renders"
    return None
