"""Tables that set tallies side by side, whether they are runs or groups of one run's cases."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from harness.analysis.against import computed
from harness.kinds.headline import Headline
from harness.present import words
from harness.present.blocks import Items, Table
from harness.present.words import NONE
from harness.run.counting import OUTCOMES
from harness.run.folder import Run, model_name
from harness.run.summary import Tally

RELATED = {"pairs": "pairs, both halves right", "controls": "controls"}
STABILITY = {
    "always": "correct in every repeat",
    "sometimes": "correct in some",
    "never": "correct in none",
    "same_answer": "the same answer every time",
}
_USAGE = {"prompt_tokens": "prompt tokens", "output_tokens": "output tokens", "seconds": "seconds"}
_LONGEST_TITLE = 31


def figure_columns(found: Headline | None) -> list[str]:
    if found is None or found.count:
        return ["Score", "Rate", "95% interval"]
    return [found.name.capitalize(), found.comparable.title.capitalize(), "95% interval"]


def figure_cells(found: Headline | None) -> list[str]:
    """The headline, and then with its interval the figure that holds across models."""
    if found is None:
        return [NONE] * 3
    return [words.figure(found), words.value(found.comparable), words.interval(found.comparable)]


def side_by_side(names: Sequence[str], tallies: Sequence[Tally]) -> list[Table]:
    """Checks, kinds of failure, measures, stability and usage, with a column for each tally."""
    # Where nothing passes or fails, the measures are only what the headline is made of.
    measured = [tally.headline for tally in tallies if tally.headline and not tally.headline.count]
    graded = [] if measured else tallies
    units = {words.better(first): _units(first, tallies) for first in measured[:1]}
    sections = {
        "Passed": _passes(tallies),
        "Macro-F1": _macro_f1(tallies),
        **units,
        "Outcomes and labels": _kinds(graded),
        "Mean (answers measured)": _measures(graded),
        "Cases": _figures(tallies, "stability", STABILITY),
        "In all": _scored(tallies) if measured else _figures(tallies, "usage", _USAGE),
    }
    tables = [Table("", [corner, *names], list(rows)) for corner, rows in sections.items()]
    return [table for table in tables if table.rows]


def run_details(names: Mapping[Run, str]) -> list[Table]:
    """Runs of one manifest that have figures, side by side and beside the best constants."""
    summaries = [run.totals for run in names]
    constants = summaries[0].baselines.fields if summaries[0].baselines else {}
    passes, *others = side_by_side(list(names.values()), summaries)
    if constants:
        rows = [
            [*row, words.fraction(constants[row[0]]) if row[0] in constants else ""]
            for row in passes.rows
        ]
        passes = Table("", [*passes.columns, "Best constant"], rows)
    return [passes, *others]


def caveat_blocks(
    runs: Iterable[tuple[str, Run]], everyone: str = "", *, shared: bool = False
) -> list[Items]:
    """Runs from one source have the same caveats, which need saying only once."""
    named = list(runs)
    names: dict[str, list[str]] = defaultdict(list)
    found = run_caveats([run for _, run in named], shared=shared)
    for name, run in named:
        for line in found[run]:
            names[line].append(name)
    lines = defaultdict(list)
    for line, who in names.items():
        lines[everyone if everyone and len(who) == len(named) else ", ".join(who)].append(line)
    return [Items(f"About {who}", remarks) for who, remarks in lines.items()]


def run_caveats(runs: Sequence[Run], *, shared: bool) -> dict[Run, list[str]]:
    """Why a run stopped may name a path or a host, and is left out of what is `shared`."""
    mixed, found = len({run.info.identity.arithmetic for run in runs} - {None}) > 1, {}
    for run in runs:
        why = words.shortcoming if shared else words.no_score
        marks = [f"No score. {why(run)}"] if not run.has_figures else []
        if mixed and run.info.identity.arithmetic:
            own = words.ARITHMETIC[computed(run.info.identity)]
            marks.append(f"It ran in {own}, unlike others here. That alone changes figures.")
        found[run] = list(dict.fromkeys([*marks, *words.caveats(run, exact=False)]))
    return found


def marked(run: Run, name: str) -> str:
    """A short name with the marks of `model_name`, for a table that has no footnotes."""
    marks = model_name(run).removeprefix(run.info.identity.model).strip(" ()").split(", ")
    lacking = ", ".join(mark for mark in marks if mark not in name)
    return f"{name} ({lacking})" if lacking else name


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


def _units(first: Headline, tallies: Sequence[Tally]) -> Iterator[list[str]]:
    found = [tally.headline for tally in tallies]
    for place, figure in enumerate(first.figures):
        yield [figure.title, *(words.value(h.figures[place]) if h else NONE for h in found)]


def _scored(tallies: Sequence[Tally]) -> Iterator[list[str]]:
    """A text that is scored is neither a prompt nor an output."""
    counts = (tally.headline.sizes.get("token") if tally.headline else None for tally in tallies)
    yield ["tokens scored", *(NONE if count is None else words.number(count) for count in counts)]
    yield from _figures(tallies, "usage", {"seconds": "seconds"})


def _macro_f1(tallies: Sequence[Tally]) -> Iterator[list[str]]:
    """In three rows, so that the columns stay narrow."""
    for field in dict.fromkeys(field for tally in tallies for field in tally.classes or ()):
        found = ((tally.classes or {}).get(field) for tally in tallies)
        rates = [[c.macro_f1.value, *(c.macro_f1.interval or ())] if c else [] for c in found]
        for place, name in enumerate((field, "  95% interval, from", "  to")):
            yield [name, *(words.percent(r[place]) if place < len(r) else NONE for r in rates)]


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
