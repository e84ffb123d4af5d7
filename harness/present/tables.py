"""Tables that set tallies side by side, whether they are runs or groups of one run's cases."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from harness.present import words
from harness.present.blocks import Items, Table
from harness.present.choices import PERPLEXITIES
from harness.present.words import NONE
from harness.run.counting import OUTCOMES
from harness.run.folder import Run
from harness.run.summary import Score, Tally

RELATED = {"pairs": "pairs, both halves right", "controls": "controls"}
STABILITY = {
    "always": "correct in every repeat",
    "sometimes": "correct in some",
    "never": "correct in none",
    "same_answer": "the same answer every time",
}
_USAGE = {"prompt_tokens": "prompt tokens", "output_tokens": "output tokens", "seconds": "seconds"}
_LONGEST_TITLE = 31

SCORE_COLUMNS = ["Score", "Rate", "95% interval"]


def score_cells(score: Score | None) -> list[str]:
    if score is None:
        return [NONE] * len(SCORE_COLUMNS)
    return [words.fraction(score), words.percent(score.rate), words.interval(score)]


def figure_columns(tally: Tally) -> list[str]:
    return ["Perplexity", "Bits per byte", "95% interval"] if tally.perplexity else SCORE_COLUMNS


def figure_cells(tally: Tally) -> list[str]:
    """Its score, or in place of that its perplexity per token and its bits per byte."""
    if found := tally.perplexity:
        return [words.precise(found.token_perplexity.value), *words.estimate(found.bits_per_byte)]
    return score_cells(tally.score)


def side_by_side(names: Sequence[str], tallies: Sequence[Tally]) -> list[Table]:
    """Checks, kinds of failure, measures, stability and usage, with a column for each tally."""
    # Every text has the one outcome, and its measures are what the perplexities are made of.
    graded = [] if any(tally.perplexity for tally in tallies) else tallies
    sections = {
        "Passed": _passes(tallies),
        "Macro-F1": _macro_f1(tallies),
        "Lower is better": _perplexities(tallies),
        "Outcomes and labels": _kinds(graded),
        "Mean (answers measured)": _measures(graded),
        "Cases": _figures(tallies, "stability", STABILITY),
        "In all": _figures(tallies, "usage", _USAGE),
    }
    tables = [Table("", [corner, *names], list(rows)) for corner, rows in sections.items()]
    return [table for table in tables if table.rows]


def caveat_blocks(runs: Iterable[tuple[str, Run]], everyone: str = "") -> list[Items]:
    """Runs from one source have the same caveats, which need saying only once."""
    named = list(runs)
    names: dict[str, list[str]] = defaultdict(list)
    for name, run in named:
        missing = [f"No score. {words.no_score(run)}"] if not run.has_figures else []
        for line in dict.fromkeys([*missing, *words.caveats(run)]):
            names[line].append(name)
    lines = defaultdict(list)
    for line, who in names.items():
        lines[everyone if everyone and len(who) == len(named) else ", ".join(who)].append(line)
    return [Items(f"About {who}", remarks) for who, remarks in lines.items()]


def origin_blocks(runs: Iterable[Run]) -> list[Items]:
    """For each public benchmark, its credit and licence, and whether its rows are all there."""
    lines: dict[str, dict[str, None]] = defaultdict(dict)
    for run in runs:
        lines[run.info.suite].update(dict.fromkeys(words.whose_rows(run)))
    return [Items(f"About {suite}", list(found)) for suite, found in lines.items() if found]


def lettered(names: Sequence[str], *, narrow: bool) -> tuple[list[str], list[Items]]:
    """`A: name` for each row; or, where those leave no room, bare letters and their legend."""
    titles = [f"{letter(place)}: {name}" for place, name in enumerate(names)]
    if narrow and max(map(len, titles)) > _LONGEST_TITLE:
        return list(map(letter, range(len(names)))), [Items("", titles)]
    return titles, []


def letter(place: int) -> str:
    return (letter(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _names(tallies: Sequence[Tally], key: str) -> list[str]:
    return list(dict.fromkeys(name for tally in tallies for name in getattr(tally, key)))


def _passes(tallies: Sequence[Tally]) -> Iterator[list[str]]:
    rows = [(n, [t.checks.get(n) for t in tallies]) for n in _names(tallies, "checks")]
    rows += [(name, [getattr(tally, key) for tally in tallies]) for key, name in RELATED.items()]
    for name, counts in rows:
        cells = list(map(words.fraction, counts))
        if set(cells) != {NONE}:
            yield [name, *cells]


def _perplexities(tallies: Sequence[Tally]) -> Iterator[list[str]]:
    for key, name in PERPLEXITIES.items() if any(t.perplexity for t in tallies) else ():
        found = (getattr(tally.perplexity, key, None) for tally in tallies)
        yield [name, *(words.precise(each.value) if each else NONE for each in found)]


def _macro_f1(tallies: Sequence[Tally]) -> Iterator[list[str]]:
    """In three rows, so that the columns stay narrow."""
    for field in dict.fromkeys(field for tally in tallies for field in tally.classes or ()):
        found = ((tally.classes or {}).get(field) for tally in tallies)
        rates = [[c.macro_f1.value, *(c.macro_f1.interval or ())] if c else [] for c in found]
        for place, name in enumerate((field, "  95% interval, from", "  to")):
            yield [name, *(words.percent(r[place]) if r[place:] else NONE for r in rates)]


def _kinds(tallies: Sequence[Tally]) -> Iterator[list[str]]:
    seen = _names(tallies, "outcomes")
    for outcome in (outcome for outcome in OUTCOMES if outcome in seen):
        yield [outcome, *(str(tally.outcomes.get(outcome, 0)) for tally in tallies)]
    for label in _names(tallies, "labels"):
        yield [label, *(str(tally.labels.get(label, 0)) for tally in tallies)]


def _measures(tallies: Sequence[Tally]) -> Iterator[list[str]]:
    for name in _names(tallies, "measures"):
        found = (tally.measures.get(name) for tally in tallies)
        yield [name, *(f"{words.number(m.mean)} ({m.count})" if m else NONE for m in found)]


def _figures(tallies: Sequence[Tally], key: str, names: dict[str, str]) -> Iterator[list[str]]:
    for figure, name in names.items():
        values = [getattr(getattr(tally, key), figure, None) for tally in tallies]
        if any(value is not None for value in values):
            yield [name, *(NONE if value is None else words.number(value) for value in values)]
