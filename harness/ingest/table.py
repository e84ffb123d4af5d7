"""What delimited text and workbooks share: name each row's cells by the header."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, dropwhile, islice
from typing import Any

from harness.base import limits
from harness.base.errors import BadInput, Finding
from harness.core.strict_json import brief
from harness.core.values import fold
from harness.ingest.cells import CellText, Retyped, extent, is_empty
from harness.ingest.guess import SAMPLE_ROWS, find_header
from harness.ingest.source import Located, TableFile

NumberedRow = tuple[int, Sequence[Any]]  # its line or row number, and its cells


def table_records(
    file: TableFile, rows: Iterable[NumberedRow], unit: str, *, ragged: bool = False
) -> Located:
    """(place, {column: cell} or a Finding) for each row below the header that is not empty.

    `unit` is what the file calls a row. With `ragged`, rows do not all store their last cells.
    """
    where, given, first = f"{file.path.name}, {unit}", file.source.header, file.source.header_row
    below = dropwhile(lambda row: row[0] < (first or 1), rows)
    filled = (row for row in below if not all(map(is_empty, row[1])))
    sample = list(islice(filled, SAMPLE_ROWS))
    if not sample:
        return
    if given is True:
        index = 0 if first else find_header([cells for _, cells in sample], file.is_known)[1]
        number, header = sample[index]
        file.option("header_row", lambda: number)
        names = _names(header, f"{where} {number}")
    else:
        [(usual, _)] = Counter(len(cells) for _, cells in sample).most_common(1)
        width = max(extent(cells) for _, cells in sample) if ragged else usual
        index, names = -1, _names(given or list(map(str, range(1, width + 1))), "[cases] header")
        header = given or [None] * width  # no row can repeat a header that is only numbers
        while width > 2 and index + 2 < len(sample) and extent(sample[index + 1][1]) == 1:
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
            cell = cells[column] if column < len(cells) else CellText()
            if name or not is_empty(cell):
                record[name or f"unnamed column {column + 1}"] = cell
        yield place, record


def _names(header: Sequence[Any], place: str) -> list[str]:
    cells = (c.value if isinstance(c, Retyped) else c for c in header[: extent(header)])
    names = [str(cell).strip() for cell in islice(cells, limits.COLUMNS + 1)]
    refuse_unusable(list(map(fold, names)), place)
    return names


def refuse_unusable(names: list[str], place: str) -> None:
    """Columns that are too many, or share a name."""
    if len(names) > limits.COLUMNS:
        raise BadInput(f"{place} has more than the limit of {limits.COLUMNS:,} columns.")
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise BadInput(f"{place}: {count} columns are called {brief(name, 60)}. Rename one.")


def _misfit(cells: Sequence[Any], header: Sequence[Any], width: int, ragged: bool) -> str | None:
    if ragged and extent(cells) > width:
        return f"it has a value in column {extent(cells)}, and the header ends at column {width}"
    if not ragged and (len(cells) > len(header) or extent(cells) > width):
        return (
            f"it has {len(cells)} cells, and the header names {width}. Remove the extra cell, "
            "or put double quotes around a cell that holds the separator"
        )
    if not ragged and len(cells) < width:
        return f"it has {len(cells)} of the header's {width} cells. An empty one needs a separator"
    if width > 1 and cells[:width] == header[:width]:
        return "it repeats the header. Delete it"
    return None
