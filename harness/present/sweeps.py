"""The grid of one sweep as tables and a conclusion."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from harness.analysis.grid import Cell, Column, Grid
from harness.present import cells, words
from harness.present.blocks import Block, Heading, Note, Table

_DIVERGENCE: cells.Fields = {
    "Mean": cells.kl,
    "95% interval": cells.kl_interval,
    "99th percentile": partial(cells.kl, which="kl_p99"),
    "Largest": partial(cells.kl, which="kl_max"),
    "Same top token": cells.same_top_token,
}
_CHANGE = {"Change": cells.change, "95% interval": cells.change_interval, "Verdict": cells.verdict}


def sweep_blocks(grid: Grid) -> Iterator[Block]:
    [column], (reference, *others) = grid.columns, grid.cells
    metric, name = column.kind.metric, reference.row.name
    yield Heading(
        f"{column.name}: {words.count(len(grid.rows), 'level')} against {reference.row.model}",
        "; ".join([*extent(column), f"manifest {words.short_digest(column.manifest)}"]),
    )
    figures = {
        "Size": or_unknown(cells.size),
        column.kind.words.speed.capitalize(): or_unknown(cells.speed),
        metric.name.capitalize(): cells.figure,
        "95% interval": cells.interval,
    }
    bars = [words.bar(cell.headline) for cell in grid.cells]
    yield replace(cells.table("", grid.cells, figures), bars=bars)
    yield from _comparable(grid)
    title = f"Change from {name}, in {words.change_unit(metric, 'its ')}"
    yield cells.table(title, others, _CHANGE, "lrrl")
    if flips := cells.flips(column):
        yield cells.table("Cases that flipped", others, flips)
    if measured := [cell for cell in others if cell.divergence]:
        title = f"KL divergence from {name}, along {cells.coverage(measured[0])}"
        yield cells.table(title, measured, _DIVERGENCE)
    yield Note(conclusion(grid))


def conclusion(grid: Grid) -> str:
    """The smallest level that is good enough, or why none can be named."""
    [column], reference = grid.columns, grid.cells[0]
    first, margin = reference.row.name, words.change(grid.margin, column.kind.metric)
    found = {cell.row.name: cell.comparison for cell in grid.cells if cell.comparison}
    sentences = [f"{text}." for text in extent(column) if column.subset]
    smaller = names = list(found)
    if grid.chance is not None and reference.headline:
        guess = (
            f", where a constant answer gets {words.percent(grid.chance)}" if grid.chance else ""
        )
        sentences.append(
            f"No level is named: {first} itself scores {words.brief_figure(reference.headline)}"
            f"{guess}, so it is not shown to have more than {margin} to lose. Use a suite that it "
            "does better on, or sweep its perplexity."
        )
        smaller = [name for name in names if found[name].verdict == "worse"]
    elif grid.smallest in found:
        place = names.index(grid.smallest)
        how = "equivalent to" if found[grid.smallest].within_margin else "no worse than"
        sentences.append(
            f"{grid.smallest} is the smallest level that is {how} {first} within {margin}."
        )
        if doubtful := [name for name in names[:place] if not found[name].good_enough]:
            sentences.append(
                f"Treat that with care: {_are(doubtful)} larger, yet not shown to be as good."
            )
        smaller = names[place + 1 :]
    if worse := [name for name in smaller if found[name].verdict == "worse"]:
        sentences.append(f"{_are(worse)} worse than {first}.")
    if unsettled := [name for name in smaller if found[name].verdict == "inconclusive"]:
        needed = max(found[name].cases_needed or 0 for name in unsettled)
        advice = f": about {needed:,} cases like these would settle it" if needed else ""
        sentences.append(
            f"This {'subset' if column.subset else 'suite'} is too small to tell whether "
            f"{_are(unsettled)} within {margin} of {first}{advice}."
        )
    if stops := [f"{c.row.name} after {c.stopped_after:,}" for c in grid.cells if c.stopped_after]:
        sentences.append(
            f"Stopped early, with a certain verdict and no score: {_listed(stops)} of the "
            f"{column.cases or 0:,} cases."
        )
    return " ".join(sentences)


def extent(column: Column) -> list[str]:
    """How many cases, and whether they are a subset. An old sweep does not say."""
    if column.cases is None:
        return []
    if column.subset:
        return [words.subset_text(column.subset, column.cases)]
    return [words.count(column.cases, "case")]


def or_unknown(text: Callable[[Cell], str]) -> Callable[[Cell], str]:
    return lambda cell: "unknown" if text(cell) == words.NONE else text(cell)


def _comparable(grid: Grid) -> Iterator[Table]:
    """The figure that holds across models, where that is not the headline itself."""
    found = {cell.row.name: cell.headline.comparable for cell in grid.cells if cell.headline}
    titles = {each.title.capitalize() for each in found.values()}
    if titles != {grid.columns[0].kind.metric.title.capitalize()}:
        rows = [[name, words.figure(each), words.interval(each)] for name, each in found.items()]
        yield Table("", ["Level", *titles, "95% interval"], rows)


def _are(names: list[str]) -> str:
    return _listed(names) + (" are" if len(names) > 1 else " is")


def _listed(names: list[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
