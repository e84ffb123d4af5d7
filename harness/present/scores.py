"""A scoreboard as the one table that an article takes, with its footnotes."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from math import comb

from harness.analysis.grid import Cell, Column, Grid
from harness.analysis.ranking import parted_alone
from harness.kinds.figures import Count
from harness.kinds.headline import RATE, Headline
from harness.present import words
from harness.present.blocks import Footnote, Heading, Table
from harness.present.footnotes import Footnotes, board_legend
from harness.present.tables import figure_cells, figure_columns
from harness.present.words import NONE
from harness.run.counting import tally_by
from harness.run.folder import Run

CONSTANT, OWN_BASELINE = "Best constant answer", "The suite's baseline"

Groups = dict[str, dict[Run, Headline | None]]


def only(board: Grid, runs: Collection[Run]) -> Grid:
    """The rows of a single column are in the order of their ranks."""
    cells = [cell for run, cell in board.runs.items() if run in runs]
    columns = list(dict.fromkeys(cell.column for cell in cells))
    rows = [cell.row for cell in cells]
    if len(columns) > 1:
        rows = [row for row in board.rows if row in rows]
    return replace(board, rows=rows, columns=columns, cells=cells)


def one_column(board: Grid, column: Column) -> Grid:
    return only(board, {run for run, cell in board.runs.items() if cell.column == column})


def board_heading(board: Grid) -> Heading:
    if len(board.columns) == 1:
        return Heading(next(iter(board.runs)).info.suite, words.manifest_line(*board.runs))
    models = words.count(len(board.rows), "model")
    if len(suites := {run.info.suite for run in board.runs}) == 1:
        return Heading(f"{min(suites)}: {models} on {len(board.columns)} manifests")
    return Heading(f"{models} on {len(suites)} suites")


def ranking_table(board: Grid, found: Footnotes) -> Table:
    """Of one column."""
    rows = [
        [str(cell.rank), cell.row.name, *figure_cells(cell.headline)]
        if cell.rank
        else ["", cell.row.name, "", "", run.totals.status]
        for run, cell in board.runs.items()
    ]
    floors = [
        ["", name, words.fraction(count), words.percent(count.rate), ""]
        for name, count in baselines(board).items()
    ]
    first = board.cells[0].headline
    said = [f"{words.better(first)}. {first.caveat}"] if first and not first.count else []
    said += baseline_sentence(board)
    if len(ranks := {run: cell.rank for run, cell in board.runs.items() if cell.rank}) > 1:
        said.append(tier_sentence(ranks, {run: cell.row.name for run, cell in board.runs.items()}))
    return Table(
        "",
        ["Rank", "Model", *figure_columns(first)],
        [*rows, *floors],
        "rlrrr",
        [*(words.bar(cell.headline) for cell in board.cells), *(None for _ in floors)],
        {(number, 1): found.at(row) for number, row in enumerate(board.rows, 1)},
        _notes(board, found, said),
        len(floors),
    )


def suites_table(board: Grid, found: Footnotes, *, intervals: bool = True) -> Table:
    rows = [[row.name, *(_figure(c, intervals) for c in board.across(row))] for row in board.rows]
    alone = [one_column(board, column) for column in board.columns]
    floors = list(map(baselines, alone))
    footer = [
        [name, *(words.percent(own[name].rate) if name in own else NONE for own in floors)]
        for name in (CONSTANT, OWN_BASELINE)
        if any(name in own for own in floors)
    ]
    footer.append(["Cases", *(f"{column.cases:,}" for column in board.columns)])
    marks = {(0, x): found.at(column) for x, column in enumerate(board.columns, 1)}
    for y, row in enumerate(board.rows, 1):
        marks[y, 0] = found.at(row)
        marks |= {(y, x): found.at(c.opened) for x, c in enumerate(board.across(row), 1) if c}
    said = ["In brackets is the 95% interval." if intervals else "", *suite_sentences(board)]
    return Table(
        "",
        ["Model", *(column.name for column in board.columns)],
        [*rows, *footer],
        marks=marks,
        notes=_notes(board, found, said),
        footer=len(footer),
    )


def groups_table(board: Grid, found: Footnotes, key: str) -> Table:
    """Of one column: the groups of `key` by models, and last the whole suite."""
    sizes, figures = groups_of(board, key)
    rows = [
        [name, f"{sizes[name]:,}", *(_value(own.get(run)) for run in board.runs)]
        for name, own in figures.items()
    ]
    whole = [cell.headline for cell in board.cells]
    rows.append(["All", f"{sum(sizes.values()):,}", *map(_value, whole)])
    rows.append(["95% interval", "", *(_interval(each) if each else NONE for each in whole)])
    said = [
        f"{name}: {words.fraction_and_percent(count)} in all."
        for name, count in baselines(board).items()
    ]
    return Table(
        f"By {key}",
        [key, "Cases", *(row.name for row in board.rows)],
        rows,
        marks={(0, x): found.at(row) for x, row in enumerate(board.rows, 2)},
        notes=_notes(board, found, [" ".join([*column_sentences(board), *said])]),
        footer=2,
    )


def has_groups(board: Grid, key: str) -> bool:
    """A key may belong to another suite of the report."""
    run = next(iter(board.runs))
    return run.has_figures and any(case.group(key) is not None for case in run.suite.cases)


def groups_of(board: Grid, key: str) -> tuple[dict[str, int], Groups]:
    """Of one column: each group's number of cases, and its figure in each run that has any."""
    sizes = Counter(case.group(key) for case in next(iter(board.runs)).suite.cases)
    tallies = {run: tally_by(run.suite, run.graded, key) for run in board.runs if run.has_figures}
    none = "(none)"
    while none in sizes:
        none = f"({none})"
    names = {value: none if value is None else value for value in sizes}
    return {names[value]: size for value, size in sizes.items()}, {
        name: {run: own[value].headline for run, own in tallies.items()}
        for value, name in names.items()
    }


def baselines(board: Grid) -> dict[str, Count]:
    """Of one column, by name."""
    found = next(iter(board.runs)).totals.baselines
    named: dict[str, Count] = {}
    if found and found.answer:
        named[CONSTANT] = found.answer
    if found and found.rules:
        named[OWN_BASELINE] = found.rules
    return named


def column_sentences(board: Grid) -> Iterator[str]:
    """Of one column: its unit, unless that is a share of its cases, and what its baseline is."""
    if (first := board.cells[0].headline) and first.unit != RATE:
        yield f"In {first.comparable.title}. {words.better(first)}."
    yield from baseline_sentence(board)


def baseline_sentence(board: Grid) -> Iterator[str]:
    if (found := next(iter(board.runs)).totals.baselines) and found.rules:
        yield f"{OWN_BASELINE}: {found.rules.name.rstrip('.')}."


def suite_sentences(board: Grid) -> Iterator[str]:
    for column in board.columns:
        own = one_column(board, column)
        yield " ".join(
            [f"{column.name}: {words.manifest_line(*own.runs)}.", *column_sentences(own)]
        )


def tier_sentence(ranks: Mapping[Run, int], titles: Mapping[Run, str]) -> str:
    best, pairs = next(iter(ranks)), comb(len(ranks), 2)
    ranked = (
        "The order within a rank may be chance. Each model of a lower rank lost to one of the "
        "rank above (paired tests, with Holm's correction)."
    )
    unranked = max(ranks.values()) == 1
    if parted := parted_alone(dict(ranks)):
        p_value, upper, lower = parted[0]
        return (
            f"{'These cases support no ranking.' if unranked else ranked} Ranks allow for testing "
            f"all {pairs:,} pairs at once, which is stricter than comparing two. Tested alone, "
            f"{words.count(len(parted), 'pair')} of one rank would differ, most clearly "
            f"{titles[upper]} above {titles[lower]} (p = {p_value:.2g}). That counts only for a "
            "pair that was chosen before the scores were seen."
        )
    if not unranked:
        return ranked
    resolution = "" if best.rate is None else words.resolution(best.totals)
    return f"These cases support no ranking: no model is shown to beat another. {resolution}"


def _notes(board: Grid, found: Footnotes, said: Sequence[str]) -> list[Footnote]:
    first = [Footnote(text) for text in said if text]
    return [*first, *found.notes, *board_legend(board)]


def _figure(cell: Cell | None, with_interval: bool) -> str:
    if not (cell and cell.headline):
        return "no score" if cell else NONE
    ends = _interval(cell.headline) if with_interval else NONE
    return _value(cell.headline) + ("" if ends == NONE else f" ({ends})")


def _value(found: Headline | None) -> str:
    return words.value(found.comparable) if found else NONE


def _interval(found: Headline) -> str:
    return words.interval(found.comparable).replace("%", "")
