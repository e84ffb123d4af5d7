"""Fit a table's columns into a width that is counted in characters."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

GAP = 2

_FIRST_COLUMN = 48  # a longer name folds before its table is split
_NOTHING = ("", "-")


def folded_headings(
    cells: Sequence[Sequence[str]], room: int | None
) -> tuple[list[list[str]], list[int]]:
    """Each heading's lines, and each column's width. Headings fold only for lack of `room`."""
    columns = list(zip(*cells, strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    if room is None or sum(widths) + GAP * (len(widths) - 1) <= room:
        return [[heading] for heading in cells[0]], widths
    headings, widths = [], []
    for heading, *body in columns:
        parts = textwrap.wrap(heading, 1, break_long_words=False)
        width = max([1, *map(cell_len, [*parts, *body])])
        headings.append(textwrap.wrap(heading, width, break_long_words=False) or [""])
        widths.append(max(map(cell_len, [*headings[-1], *body])))
    return headings, widths


def split(widths: Sequence[int], room: int) -> list[list[int]]:
    """The columns of each table, where one would be too wide. Each starts with the first column."""
    first = min(widths[0], _FIRST_COLUMN, room * 3 // 5)
    parts, used = [[0]], first
    for index, width in enumerate(widths[1:], 1):
        if len(parts[-1]) > 1 and used + GAP + width > room:
            parts.append([0])
            used = first
        parts[-1].append(index)
        used += GAP + width
    return parts


def rows_of(rows: Sequence[Sequence[str]], part: Sequence[int]) -> list[Sequence[str]]:
    """Without those whose values are all in the other parts."""

    def has_values(row: Sequence[str], columns: Sequence[int]) -> bool:
        return any(row[index] not in _NOTHING for index in columns[1:])

    return [row for row in rows if has_values(row, part) or not has_values(row, range(len(row)))]
