"""What delimited text and workbooks share: find the header, and name each row's cells."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from harness.base import limits
from harness.base.documents import brief
from harness.base.errors import BadInput, Finding
from harness.suite.readers.cells import Cell, Retyped, is_empty
from harness.suite.readers.columns import folded

Known = Callable[[str], bool]  # is this the name of a column that the caller looks for?
Row = tuple[int, Sequence[Any]]  # its line or row number, and its cells

SAMPLE_ROWS = 100


def find_header(rows: Sequence[Sequence[Any]], known: Known) -> tuple[int, int]:
    """(how many known names it has, its index) for the header among rows that are not empty.

    It is the row with the most known names. Failing that, it is the first that spans the table.
    """
    counts = [
        sum(isinstance(cell, str) and known(cell) for cell in row[: limits.COLUMNS]) for row in rows
    ]
    if max(counts) >= 2 or counts[0] == _extent(rows[0]):
        return max(counts), counts.index(max(counts))
    usual = Counter(map(_extent, reversed(rows))).most_common(1)[0][0]
    spanning = (
        index
        for index, row in enumerate(rows)
        if _extent(row) >= usual and sum(not is_empty(cell) for cell in row) >= min(usual, 2)
    )
    return 0, next(spanning, 0)


def table_records(
    rows: Iterable[Row], where: str, known: Known, given: bool | list[str], *, ragged: bool = False
) -> Iterator[tuple[str, Any]]:
    """(place, {column: cell} or a Finding) for each row below the header that is not empty.

    `where` is a place less its number, and `given` is `header` of [cases]. With `ragged`, rows do
    not all store their last cells.
    """
    filled = (row for row in rows if not all(map(is_empty, row[1])))
    sample = list(islice(filled, SAMPLE_ROWS))
    if not sample:
        return
    if given is True:
        _, index = find_header([cells for _, cells in sample], known)
        number, header = sample[index]
        names = _names(header, f"{where} {number}")
    else:
        width = max(_extent(cells) for _, cells in sample) if ragged else _usual_length(sample)
        index, names = -1, _names(given or list(map(str, range(1, width + 1))), "[cases] header")
        header = given or [None] * width  # no row can repeat a header that is only numbers
        while width > 2 and index + 2 < len(sample) and _extent(sample[index + 1][1]) == 1:
            index += 1
            place = f"{where} {sample[index][0]}"
            yield place, Finding(place, "it has one cell, as a title does. Delete it")
    for number, cells in chain(sample[index + 1 :], filled):
        place = f"{where} {number}"
        if problem := _misfit(cells, header, len(names), ragged):
            if given is False:
                problem = problem.replace("the header names", "most rows have")
                problem = problem.replace("the header's", "the usual")
            yield place, Finding(place, problem)
            continue
        record = {}
        for column, name in enumerate(names):
            cell = cells[column] if column < len(cells) else Cell()
            if name or not is_empty(cell):
                record[name or f"unnamed column {column + 1}"] = cell
        yield place, record


def _usual_length(rows: list[Row]) -> int:
    return Counter(len(cells) for _, cells in rows).most_common(1)[0][0]


def _extent(row: Sequence[Any]) -> int:
    return next((n for n in range(len(row), 0, -1) if not is_empty(row[n - 1])), 0)


def _names(header: Sequence[Any], place: str) -> list[str]:
    if _extent(header) > limits.COLUMNS:
        raise BadInput(f"{place} has more than the limit of {limits.COLUMNS:,} columns.")
    names = [
        str(cell.value if isinstance(cell, Retyped) else cell).strip()
        for cell in header[: _extent(header)]
    ]
    for name, count in Counter(map(folded, filter(None, names))).items():
        if count > 1:
            raise BadInput(f"{place}: {count} columns are called {brief(name, 60)}. Rename one.")
    return names


def _misfit(cells: Sequence[Any], header: Sequence[Any], width: int, ragged: bool) -> str | None:
    if ragged and _extent(cells) > width:
        return f"it has a value in column {_extent(cells)}, and the header ends at column {width}"
    if not ragged and (len(cells) > len(header) or _extent(cells) > width):
        return (
            f"it has {len(cells)} cells, and the header names {width}. Remove the extra cell, "
            "or put double quotes around a cell that holds the separator"
        )
    if not ragged and len(cells) < width:
        return f"it has {len(cells)} of the header's {width} cells. An empty one needs a separator"
    if width > 1 and cells[:width] == header[:width]:
        return "it repeats the header. Delete it"
    return None
