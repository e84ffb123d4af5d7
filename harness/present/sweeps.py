"""The grid of one sweep as tables and a conclusion."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from harness.analysis import choosing
from harness.analysis.against import Portion
from harness.analysis.grid import Cell, Column, Grid
from harness.present import cells, words
from harness.present.answers import about_files, answer, listed
from harness.present.blocks import Block, Heading, Note, Table
from harness.statistics.ratios import SHORTEST_BLOCK

_DIVERGENCE: cells.Fields = {
    "Mean": cells.kl,
    "95% interval": cells.kl_interval,
    "99th percentile": partial(cells.kl, which="kl_p99"),
    "Largest": partial(cells.kl, which="kl_max"),
    "Same top token": cells.same_top_token,
}
_CHANGE = {
    "Change": cells.change,
    "95% interval": cells.change_interval,
    "Verdict": cells.verdict,
    "Differs in": cells.unlike,
}
_FILES = {"Bits/weight": cells.bits, "Imatrix": cells.imatrix, "From": cells.source}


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
    if any(row.imatrix is not None for row in grid.rows):
        yield cells.table("", grid.cells, _FILES, "lrll")
    yield from _comparable(grid)
    title = f"Change from {name}, in {words.change_unit(metric, 'its ')}"
    yield cells.sparse(cells.table(title, others, _CHANGE, "lrrll"))
    if flips := cells.flips(column):
        yield cells.table("Cases that flipped", others, flips)
    if measured := [cell for cell in others if cell.divergence]:
        title = f"KL divergence from {name}, along {cells.coverage(measured[0])}"
        yield cells.table(title, measured, _DIVERGENCE)
        yield from _portions("Position in the context", "by_position", measured)
        yield from _portions("Family", "by_family", measured)
    yield Note(" ".join([conclusion(grid), *about_files(grid), *answer(grid)]))


def _portions(heading: str, key: str, measured: list[Cell]) -> Iterator[Table]:
    """Every level was measured at the same tokens, so it has the same portions."""
    columns: list[list[Portion]] = [getattr(cell.divergence, key) or [] for cell in measured]
    rows = [
        [same[0].name, f"{same[0].tokens:,}", *(cells.nats(each.kl_mean) for each in same)]
        for same in zip(*columns, strict=False)
    ]
    if len(rows) > 1:
        names = [heading, "Tokens", *(cell.row.name for cell in measured)]
        yield Table(f"Mean KL by {heading.lower()}", names, rows)


def conclusion(grid: Grid) -> str:
    """How the levels stand on this suite. Only `answer` says which to take."""
    [column], reference = grid.columns, grid.cells[0]
    first, margin = reference.row.name, words.change(grid.margin, column.kind.metric)
    found = {cell.row.name: cell.comparison for cell in grid.cells if cell.comparison}
    standings = {cell.row.name: cell.standing for cell in grid.cells}
    sentences = [f"{text}." for text in extent(column) if column.subset]
    smaller = names = list(found)
    whole = "subset" if column.subset else "suite"
    if grid.chance is not None and reference.headline:
        guess = (
            f", where a constant answer gets {words.percent(grid.chance)}" if grid.chance else ""
        )
        advice = "Use a suite that it does better on, or sweep its perplexity."
        if max(reference.headline.interval or [0]) > max(0.5, grid.chance + grid.margin):
            advice = f"This {whole} is too small to tell more."
        sentences.append(
            f"No level is named: {first} itself scores {words.brief_figure(reference.headline)}"
            f"{guess}, so it is not shown to have more than {margin} to lose. {advice}"
        )
        smaller = [name for name in names if standings[name] == "beyond margin"]
    elif cleared := [cell.row.name for cell in grid.cells if _is_cleared(cell)]:
        place = names.index(cleared[-1])
        how = f"within {margin} of" if found[cleared[-1]].within_margin else "better than"
        sentences.append(f"{cleared[-1]} is {how} {first}.")
        if doubtful := [name for name in names[:place] if not found[name].good_enough]:
            sentences.append(
                f"Treat that with care: {_are(doubtful)} larger, yet not shown to be as good."
            )
        smaller = names[place + 1 :]
    if alone := [name for name in smaller if found[name].good_enough]:
        sentences.append(
            f"{_are(alone)} within the margin when tested alone, but not once the number of "
            "levels is allowed for."
        )
    beyond = [name for name in smaller if standings[name] == "beyond margin"]
    if worse := [name for name in beyond if found[name].difference < 0]:
        sentences.append(f"{_are(worse)} more than {margin} worse than {first}.")
    if lower := [name for name in beyond if name not in worse]:
        sentences.append(
            f"{_are(lower)} more than {margin} below {first} in {column.kind.metric.name}. That "
            "is no gain: it shows that quantizing has changed the model."
        )
    unsettled = [name for name in smaller if standings[name] == "not yet known"]
    if unsettled and reference.headline and (tokens := reference.headline.sizes.get("token")):
        sentences.append(
            f"There is too little text, {words.count(tokens, 'token')}, to tell whether "
            f"{_are(unsettled)} within {margin} of {first}."
        )
        if not all(found[name].has_interval for name in unsettled):
            sentences.append(
                f"An interval takes at least {2 * SHORTEST_BLOCK} tokens in one text, or several "
                "texts, and more text narrows it."
            )
    elif unsettled:
        sizes = [found[name].cases_needed or 0 for name in unsettled]
        needed = max(sizes) if all(sizes) else None
        advice = f": about {needed:,} cases like these would settle it" if needed else ""
        sentences.append(
            f"This {whole} is too small to tell whether "
            f"{_are(unsettled)} within {margin} of {first}{advice}."
        )
    if stops := [f"{c.row.name} after {c.stopped_after:,}" for c in grid.cells if c.stopped_after]:
        sentences.append(
            f"Stopped early, with a certain verdict and no score: {listed(stops)} of the "
            f"{column.cases or 0:,} cases."
        )
    return " ".join(sentences)


def _is_cleared(cell: Cell) -> bool:
    """An old sweep's document does not allow for the number of levels."""
    if cell.joint_interval:
        return choosing.is_cleared(cell)
    return bool(cell.comparison and cell.comparison.good_enough)


def extent(column: Column) -> list[str]:
    """How many cases, and whether they are a subset. An old sweep does not say."""
    if column.cases is None:
        return []
    if column.subset:
        return [words.subset_text(column.subset, column.cases)]
    source = f" from {column.cases_file}" if column.cases_file else ""
    return [words.count(column.cases, "case") + source]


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
    return listed(names) + (" are" if len(names) > 1 else " is")
