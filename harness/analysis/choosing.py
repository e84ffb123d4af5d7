"""Which row of a sweep or a model card to take, and which are never worth taking.

KL orders levels that no score can tell apart, so it ranks them wherever there is any. It never
overrules a verdict, and only verdicts make a recommendation.
"""

from collections.abc import Sequence
from math import inf
from typing import get_args

from harness.analysis.grid import Cell, Grid, Row
from harness.base.generation import CacheType

_SAME_SIZE = 1.001  # files of one level differ by their headers: one names its imatrix


def reference_of(grid: Grid) -> Row | None:
    """The one row that all others are set against. Losses from two references share no scale."""
    rows = {cell.against.row for cell in grid.cells if cell.against}
    return rows.pop() if len(rows) == 1 else None


def measured(grid: Grid) -> dict[Row, list[Cell]]:
    """The reference, and the rows that were set against it in every column."""
    reference = reference_of(grid)
    found = {
        row: [cell for cell in grid.across(row) if cell and (cell.comparison or row == reference)]
        for row in (grid.rows if reference else ())
    }
    return {row: cells for row, cells in found.items() if len(cells) == len(grid.columns)}


def kl_of(cell: Cell) -> float | None:
    if cell.divergence:
        return cell.divergence.kl_mean
    return None if cell.against else 0.0


def dominated(grid: Grid) -> dict[Row, Row]:
    """For each row that a smaller one beats, the smallest that does."""
    rows, found = measured(grid), {}
    for row, cells in rows.items():
        better = [each for each in rows if _is_smaller(each, row) and _beats(rows[each], cells)]
        if better:
            found[row] = min(better, key=_size)
    return found


def best(grid: Grid) -> Row | None:
    """Of the rows that fit `max_size`, the one that loses least."""
    limit = grid.max_size or 0
    rows = {row: cells for row, cells in measured(grid).items() if 0 < (row.bytes or 0) <= limit}
    if not rows:
        return None
    return min(rows, key=lambda row: _loss(grid, row))  # of equals the first, which is the largest


def _loss(grid: Grid, row: Row) -> tuple[int, float, float]:
    own = [cell for cell in grid.across(row) if cell]
    by_kl = {cell.column for cell in grid.cells if cell.divergence}
    kls = (kl_of(cell) for cell in own if cell.column in by_kl)
    return (
        sum(cell.standing == "beyond margin" for cell in own),
        sum(inf if kl is None else kl for kl in kls),
        -sum(cell.gain[0] for cell in own),
    )


def telling(grid: Grid) -> list[Grid]:
    """Its sweeps, but for those whose reference may be guessing."""
    return [sweep for sweep in grid.sweeps or [grid] if sweep.chance is None]


def recommended(grid: Grid) -> Row | None:
    """Of the smallest rows that are good enough, the one that is most like the reference."""
    rows = smallest_cleared(grid)
    return min(rows, key=lambda row: (bool(row.unlike), _loss(grid, row)), default=None)


def smallest_cleared(grid: Grid) -> list[Row]:
    """The smallest rows that are within the margin in every sweep, allowing for the choice.

    A wrong choice needs one particular suite's interval to miss. So the intervals allow for the
    number of levels, and more suites only make the test stricter.
    """
    columns = {column for sweep in telling(grid) for column in sweep.columns}
    good = [
        row
        for row, cells in measured(grid).items()
        if all(is_cleared(cell) for cell in cells if cell.column in columns)
        and not any(cell.standing == "beyond margin" for cell in cells)
    ]
    if not (good and columns):
        return []
    last = good[-1]
    alike = (row for row in good if row.bytes and row.cache_type == last.cache_type)
    return [row for row in alike if (row.bytes or 0) <= _SAME_SIZE * (last.bytes or 0)] or [last]


def nearest(grid: Grid) -> Row | None:
    """Of the rows that were seen to lose no more than the margin, the one that can lose least."""
    undecided = {
        row: cells
        for row, cells in measured(grid).items()
        if all(cell.comparison and cell.gain[0] >= -cell.margin for cell in cells)
    }
    worst = {row: sum(cell.gain[1] for cell in cells) for row, cells in undecided.items()}
    return max(worst, key=worst.__getitem__, default=None)


def is_cleared(cell: Cell) -> bool:
    if not (cell.comparison and cell.joint_interval):
        return False
    low, high = cell.joint_interval
    most = inf if cell.column.kind.can_gain else cell.margin
    return cell.comparison.good_enough and -cell.margin <= low and high <= most


def _size(row: Row) -> tuple[int, int]:
    return row.bytes or 0, -get_args(CacheType).index(row.cache_type or "f16")


def _is_smaller(one: Row, other: Row) -> bool:
    """In its file or its cache, and larger in neither."""
    sizes = list(zip(_size(one), _size(other), strict=True))
    return bool(one.bytes) and all(a <= b for a, b in sizes) and any(a < b for a, b in sizes)


def _beats(ours: Sequence[Cell], theirs: Sequence[Cell]) -> bool:
    """Clearly behind in no suite; and nearer by KL, or without KL, clearly ahead in one."""
    pairs = list(zip(ours, theirs, strict=True))
    if any(_is_ahead(other, one) for one, other in pairs):
        return False
    kls = ((kl_of(one), kl_of(other)) for one, other in pairs)
    nearer = [one < other for one, other in kls if one is not None and other is not None]
    return all(nearer) if nearer else any(_is_ahead(*pair) for pair in pairs)


def _is_ahead(one: Cell, other: Cell) -> bool:
    return one.gain[1] > other.gain[2]
