"""Which level to take, in words. The terminal, chart, card and explorer all say the same."""

from collections.abc import Iterator

from harness.analysis import choosing
from harness.analysis.grid import Cell, Grid, Row
from harness.present import cells, words


def answer(grid: Grid, names: dict[Row, str] | None = None) -> list[str]:
    """Of one sweep, or of a model card, whose rows have these `names`."""
    names = names or {row: row.name for row in grid.rows}
    sentences = [*_recommendation(grid, names), *_under_the_size(grid, names)]
    beaten: dict[Row, list[str]] = {}
    for row, better in choosing.dominated(grid).items():
        beaten.setdefault(better, []).append(names[row])
    for better, others in beaten.items():
        sentences.append(f"{names[better]} is smaller than {listed(others)}, and loses less.")
    added = [names[row] for row in grid.rows if row.added]
    if added := added + [column.name for column in grid.columns if column.added]:
        sentences.append(f"Added after the other scores were known: {listed(added)}.")
    return sentences


def _recommendation(grid: Grid, names: dict[Row, str]) -> Iterator[str]:
    reference, sweeps = choosing.reference_of(grid), choosing.telling(grid)
    if not (reference and sweeps and any(cell.joint_interval for cell in grid.cells)):
        return
    suites = listed(list(dict.fromkeys(sweep.columns[0].name for sweep in sweeps)))
    others = max(len(sweep.rows) for sweep in sweeps) - 1
    choice = f", allowing for a choice among {others} levels" if others > 1 else ""
    claim = f"shown to lose no more than the margin on {suites}{choice}"
    if row := choosing.recommended(grid):
        why = f"it is the smallest level that is {claim}"
        if len(choosing.smallest_cleared(grid)) > 1:
            why = f"of the smallest levels that are {claim}, it is nearest to {names[reference]}"
        yield f"Take {_sized(row, names[row])}: {why}."
    else:
        yield f"Keep {names[reference]}: no other level is {claim}."
        if len(sweeps) > 1 and (row := choosing.nearest(grid)):
            yield _next_best(grid, row, names[row])


def _next_best(grid: Grid, row: Row, name: str) -> str:
    """A level that too few cases leave in doubt is not one that was seen to lose."""
    columns = [column for sweep in choosing.telling(grid) for column in sweep.columns]
    own = [cell for cell in grid.across(row) if cell and cell.column in columns]
    shown = [cell.column.name for cell in own if choosing.is_cleared(cell)]
    others = [cell.column.name for cell in own if cell.column.name not in shown]
    held = f"it is within the margin on {listed(shown)}, and " if shown else ""
    return (
        f"To go smaller, try {_sized(row, name)} first: {held}more cases would settle "
        f"{listed(others)}."
    )


def _sized(row: Row, name: str) -> str:
    return f"{name} ({cells.memory(row.bytes)})" if row.bytes else name


def _under_the_size(grid: Grid, names: dict[Row, str]) -> Iterator[str]:
    if not grid.max_size:
        return
    limit = cells.memory(grid.max_size)
    if row := choosing.best(grid):
        fitting = sum(0 < (each.bytes or 0) <= grid.max_size for each in choosing.measured(grid))
        why = "loses least" if fitting > 1 else "is the only level that fits"
        own = [cell for cell in grid.across(row) if cell and cell.comparison]
        yield f"Up to {limit}, {_sized(row, names[row])} {why}{_standings(own)}."
    elif sizes := [row.bytes for row in choosing.measured(grid) if row.bytes]:
        yield f"No level fits in {limit}: the smallest has {cells.memory(min(sizes))}."
    else:
        yield f"No level is named for {limit}: that takes known sizes, and one reference for all."


def _standings(own: list[Cell]) -> str:
    """The worst first: the best that fits may still be far from good."""
    phrases = {
        "beyond margin": "beyond the margin",
        "not yet known": "not yet known to be within the margin",
        "within margin": "within the margin",
        "better": "better than the reference",
    }
    parts = [
        f"{phrase} on {listed(suites)}"
        for standing, phrase in phrases.items()
        if (suites := [_with_change(cell) for cell in own if cell.standing == standing])
    ]
    return f": it is {'; '.join(parts)}" if parts else ""


def _with_change(cell: Cell) -> str:
    unit = words.change_sign(cell.column.kind.metric) or " points"
    ends = "" if (interval := cells.change_interval(cell)) == words.NONE else f", {interval}"
    return f"{cell.column.name} ({cells.change(cell)}{unit}{ends})"


def about_files(grid: Grid) -> Iterator[str]:
    """What a reader must know to set its rows against each other, or against others' files."""
    if any({"template", "tokenizer"} & set(row.unlike) for row in grid.rows):
        yield (
            "Where a template or a tokenizer differs from the reference's, the change is not that "
            "of quantization alone."
        )
    kinds = list(dict.fromkeys(row.arithmetic for row in grid.rows if row.arithmetic))
    if len(kinds) > 1:
        yield (
            f"The levels ran in {listed([words.ARITHMETIC[kind] for kind in kinds])}, so a change "
            "between them is partly that of the arithmetic."
        )
    elif kinds:
        yield f"All levels ran in {words.ARITHMETIC[kinds[0]]}."


def listed(names: list[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
