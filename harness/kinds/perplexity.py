"""How likely a model finds texts. Each expects nothing but has a size, and none passes or fails."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import fsum, log
from pathlib import Path
from typing import Any

from harness.base import limits
from harness.base.cases import Case
from harness.base.errors import BadInput, Finding
from harness.base.files import read_text
from harness.base.generation import Settings
from harness.core.scores import PerplexityGrader, is_size
from harness.kinds.figures import Estimate, Perplexity
from harness.kinds.headline import Figures, Headline, Metric, Result, Results
from harness.kinds.kind import Words
from harness.kinds.lint import GRADING, is_blank
from harness.kinds.scoring import Scoring, ScoringLint
from harness.kinds.suite_view import Said, SchemaOrNone, SuiteView
from harness.statistics.differences import paired_nats
from harness.statistics.intervals import rounded
from harness.statistics.ratios import FEWEST_GROUPS, Part, bounded_exp, ratio, summed

PASSAGE = 4000  # characters, at most
_ENOUGH_WORDS = 1500  # for as many blocks as an interval wants texts
_UNITS = ("token", "word", "byte")
_MEASURES = ("logprob", "tokens", "words", "bytes")
_OTHERS = {
    "word_perplexity": ("perplexity", "per word"),
    "byte_perplexity": ("perplexity", "per byte"),
    "bits_per_byte": ("bits", "per byte"),
}


def passages(path: Path, encoding: str, settings: Settings) -> Iterator[tuple[str, Any]]:
    """The file in pieces that are scored alone, and so give an interval. Nothing is left out."""
    text = read_text(path, limits.DOCUMENT_BYTES, encoding)
    if settings.half_chunks:  # the engine cuts it, and llama-perplexity drops a last line end
        yield path.name, {"id": "1", "input": text.removesuffix("\n")}
        return
    text, start, number = text.strip(), 0, 1
    while start < len(text):
        end = start + PASSAGE
        if end < len(text):
            ends = (text.rfind(mark, end - PASSAGE // 2, end) for mark in ("\n\n", "\n", " "))
            end = next((at for at in ends if at >= 0), end)
        yield f"{path.name}, passage {number}", {"id": str(number), "input": text[start:end]}
        start, number = end, number + 1


def _nats(results: Sequence[Result]) -> Part:
    measures = results[0].measures
    return -measures["logprob"], measures["tokens"]


class _Lint(ScoringLint):
    def case(self, case: Case, where: str) -> Iterator[Finding]:
        if is_blank(case.input):
            yield Finding(where, "its text is empty, so there is nothing to measure")

    def suite(self) -> Iterator[Finding]:
        yield from super().suite()
        if self._criteria.score:
            yield Finding(GRADING, "perplexity has no checks, so `score` can name none")


class Texts(Scoring):
    method = "perplexity"
    grader = PerplexityGrader
    lint = _Lint
    metric = Metric("perplexity", "per token", -1, "percent", _nats, paired_nats)
    words = Words(case="text", prompt="text", passages="texts")
    takes = frozenset({"half_chunks", "own_start"})
    has_answers = False
    can_gain = False  # rounding teaches a model nothing, so a fall shows that it has changed
    readers = {".txt": passages, ".md": passages}
    no_cases = "has no text to score"
    kl_tokens = 16_384
    kl_coverage = (4096, 256, 4096)

    def refuse(self, settings: Settings) -> None:
        super().refuse(settings)
        if settings.chat or settings.shots:
            raise BadInput("Perplexity is of the text alone, so it needs chat = false, shots = 0.")

    def case(self, row: Any, place: str, schema: SchemaOrNone, stored: bool = False) -> Case:
        return Case.parse(_with_size(row) if isinstance(row, dict) else row, place)

    def advice(self, suite: SuiteView) -> Iterator[Finding]:
        words = sum(case.expected["words"] for case in suite.cases if is_size(case.expected))
        texts = "1 text" if len(suite.cases) == 1 else f"{len(suite.cases):,} texts"
        where = f"{words:,} words in {texts}"
        few = len({case.question for case in suite.cases}) < FEWEST_GROUPS
        if few and words >= _ENOUGH_WORDS:
            remark = "the interval comes from how blocks of a few hundred tokens differ"
            yield Finding(where, remark, severity="note")
        elif few:
            problem = (
                f"an interval comes from how the texts differ, and fewer than {FEWEST_GROUPS} "
                "distinct ones say little of that. Give it more text"
            )
            yield Finding(where, problem, severity="warning")
        else:
            remark = "each is scored by itself, and the interval comes from how they differ"
            yield Finding(where, remark, severity="note")

    def opens(self, suite: SuiteView) -> bool:
        return True

    def extent(self, results: Sequence[Result]) -> float:
        return results[0].measures["bytes"] or 1

    def response_problem(
        self, suite: SuiteView, case: str, written: bool, scores: int | None
    ) -> str | None:
        if suite.settings.half_chunks:
            return "with half_chunks, only the engine knows how many words and bytes were scored"
        return super().response_problem(suite, case, written, scores)

    def view(self, suite: SuiteView, case: Case, said: Said) -> dict[str, Any]:
        return {}  # its measures say all

    def figures(self, results: Results, groups: Mapping[str, int]) -> dict[str, Any]:
        """None unless every text was measured: a part of the texts would pass for the whole."""
        texts = [(groups[case], each[0].measures if each else {}) for case, each in results.items()]
        if not all(measures.keys() >= set(_MEASURES) for _, measures in texts):
            return {}
        totals = {name: fsum(measures[name] for _, measures in texts) for name in _MEASURES}
        few = len({group for group, _ in texts}) < FEWEST_GROUPS

        def observations(unit: str) -> Iterator[tuple[Hashable, float, float]]:
            for (group, found), each in zip(texts, results.values(), strict=True):
                if not (few and each[0].blocks):
                    yield (group, 0), -found["logprob"], found[unit]
                    continue
                # A block has its tokens' share of the words and bytes.
                for number, (nats, tokens) in enumerate(each[0].blocks):
                    yield (group, number), nats, found[unit] * tokens / found["tokens"]

        def per(unit: str, scale: Callable[[float], float]) -> Estimate:
            parts = summed(observations(unit))
            # Texts of nothing but blanks have no words, and count as one.
            value, ends = ratio(parts) if totals[unit] > 0 else (-totals["logprob"], None)
            interval = [_kept(scale(max(0.0, end))) for end in ends] if ends else None
            return Estimate(value=_kept(scale(value)), interval=interval)

        found = Perplexity(
            logprob=rounded(totals["logprob"], 6),
            tokens=int(totals["tokens"]),
            words=int(totals["words"]),
            bytes=int(totals["bytes"]),
            bits_per_byte=per("bytes", lambda nats: nats / log(2)),
            byte_perplexity=per("bytes", bounded_exp),
            word_perplexity=per("words", bounded_exp),
            token_perplexity=per("tokens", bounded_exp),
        )
        return {"perplexity": found}

    def headline(self, figures: Figures) -> Headline | None:
        if figures.perplexity is None:
            return None
        kept = dict(figures.perplexity)
        merit = -kept["bits_per_byte"].value
        if kept.get("bytes"):  # with all its digits
            merit = kept["logprob"] / kept["bytes"] / log(2)
        first = Headline(**vars(self.metric), **dict(kept["token_perplexity"]), merit=merit)
        return replace(
            first,
            sizes={unit: kept[f"{unit}s"] for unit in _UNITS if f"{unit}s" in kept},
            caveat="Perplexity per token compares only models that share a tokenizer.",
            others=tuple(
                replace(first, name=name, unit=unit, **dict(kept[key]))
                for key, (name, unit) in _OTHERS.items()
                if key in kept
            ),
        )

    def work(self, figures: Figures, tokens: float | None, answered: int | None) -> float | None:
        return figures.perplexity.tokens if figures.perplexity else None

    def method_sentences(self, suite: SuiteView) -> Iterator[str]:
        yield (
            f"No text is generated. In a context of {suite.settings.context} tokens, the model "
            "gives each text a log-probability."
        )
        if suite.settings.half_chunks:
            yield "As in llama-perplexity, only the second half of each such chunk is scored."
        elif suite.settings.own_start:
            yield "If the model has no start token, a text's first token is read and not scored."


def _with_size(row: dict[str, Any]) -> dict[str, Any]:
    """A row may bring the size of its text as it was published."""
    if not (isinstance(text := row.get("input"), str) and text):
        raise BadInput("perplexity needs an input that is text, and not empty")
    if row.get("choices") is not None:
        raise BadInput("perplexity takes no choices. Leave that column out")
    size = row.get("expected", {"words": max(1, len(text.split())), "bytes": len(text.encode())})
    if not (is_size(size) and all(size.values())):
        raise BadInput("perplexity takes no expected answer. Leave that column out")
    return row | {"expected": size}


def _kept(value: float) -> float:
    """Six digits, on which every machine's exp() agrees."""
    return float(f"{value:.6g}") + 0.0
