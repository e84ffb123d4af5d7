"""Count the measures of a perplexity run, and set two such runs against each other."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from math import exp, fsum, log

from harness.run.rows import Graded
from harness.run.summary import Estimate, Perplexity
from harness.statistics.intervals import rounded
from harness.statistics.ratios import Parts, ratio
from harness.suite.model import Suite

_MOST_NATS = 690  # e to this power is still a float
_MEASURES = ("logprob", "tokens", "words", "bytes")


def perplexity(suite: Suite, graded: Graded) -> Perplexity | None:
    """None unless every text was measured: a part of the texts would pass for the whole."""
    if not all(rows and set(rows[0].measures) >= set(_MEASURES) for rows in graded.values()):
        return None
    texts = [(suite.relations.clusters[case], rows[0].measures) for case, rows in graded.items()]
    totals = {name: fsum(measures[name] for _, measures in texts) for name in _MEASURES}

    def per(unit: str, scale: Callable[[float], float]) -> Estimate:
        parts = summed((group, -measures["logprob"], measures[unit]) for group, measures in texts)
        # Texts of nothing but blanks have no words, and count as one.
        value, ends = ratio(parts) if totals[unit] > 0 else (-totals["logprob"], None)
        interval = [_kept(scale(max(0.0, end))) for end in ends] if ends else None
        return Estimate(value=_kept(scale(value)), interval=interval)

    return Perplexity(
        logprob=rounded(totals["logprob"], 6),
        tokens=int(totals["tokens"]),
        words=int(totals["words"]),
        bytes=int(totals["bytes"]),
        bits_per_byte=per("bytes", lambda nats: nats / log(2)),
        byte_perplexity=per("bytes", bounded_exp),
        word_perplexity=per("words", bounded_exp),
        token_perplexity=per("tokens", bounded_exp),
    )


def gains(first: Graded, second: Graded, pairs: dict[str, str], groups: dict[str, int]) -> Parts:
    """For each group of texts: the nats that the second run saves, and the first run's tokens."""
    sides = ((case, first[case][0].measures, second[pairs[case]][0].measures) for case in pairs)
    return summed((groups[case], b["logprob"] - a["logprob"], a["tokens"]) for case, a, b in sides)


def summed(parts: Iterable[tuple[Hashable, float, float]]) -> Parts:
    """Copies of one text are one observation."""
    groups = defaultdict(list)
    for group, over, under in parts:
        groups[group].append((over, under))
    return [(fsum(p[0] for p in group), fsum(p[1] for p in group)) for group in groups.values()]


def bounded_exp(nats: float) -> float:
    return exp(min(nats, _MOST_NATS))


def _kept(value: float) -> float:
    """Six digits, on which every machine's exp() agrees."""
    return float(f"{value:.6g}") + 0.0
