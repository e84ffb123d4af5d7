"""CSV and TSV, with whichever separator the header shows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harness.base import limits
from harness.base.errors import BadInput
from harness.base.files import read_lines, refuse_fence
from harness.suite.readers.cells import Cell, SemicolonCell
from harness.suite.readers.table import SAMPLE_ROWS, Known, Row, find_header, table_records
from harness.suite.source import CaseSource

_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n?', re.IGNORECASE)
_SAMPLE_CHARS = 256 * 1024
_MOST_SEPARATORS = 2_000_000  # in one row, quoted ones included: each may become a cell in memory


def delimited_records(path: Path, source: CaseSource, known: Known) -> Iterator[tuple[str, Any]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    lines = read_lines(path, source.encoding)
    head, size = [], 0
    while size < _SAMPLE_CHARS and (line := next(lines, None)) is not None:
        head.append(line)
        size += len(line)
    delimiter = source.delimiter
    if head and (declared := _SEP_LINE.fullmatch(head[0])):
        delimiter, head[0] = delimiter or declared[1], "\n"
    sample = [line[:_SAMPLE_CHARS] for line in head]
    refuse_fence(path, "".join(sample[:5]))
    quoting = csv.QUOTE_MINIMAL if source.quotes else csv.QUOTE_NONE
    candidates = delimiter or ("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|")
    delimiter = max(candidates, key=lambda mark: _fit(_sample(sample, mark, quoting), known))
    dialect = {
        "delimiter": delimiter,
        "quoting": quoting,
        "skipinitialspace": _spaced(sample, delimiter, quoting, known),
    }
    rows = _rows(chain(head, lines), path, dialect)
    return table_records(rows, f"{path.name}, line", known, source.header)


def _sample(lines: list[str], delimiter: str, quoting: Any) -> list[list[Cell]]:
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting)
    rows: list[list[Cell]] = []
    with suppress(csv.Error):
        filled = (row for row in reader if "".join(row).strip())
        rows += ([Cell(cell) for cell in row] for row in islice(filled, SAMPLE_ROWS))
    return rows


def _fit(rows: list[list[Cell]], known: Known) -> tuple[int, int]:
    """The right separator shows known names, or else gives most rows the header's width."""
    if not rows:
        return 0, 0
    names, index = find_header(rows, lambda name: known(name.strip().strip('"')))
    width = len(rows[index])
    return names, Counter(map(len, rows))[width] if width > 1 else 0


def _spaced(lines: list[str], delimiter: str, quoting: Any, known: Known) -> bool:
    """A space after every separator, header included, is layout. Anywhere else it is data."""
    # A quoted cell shows nothing either way, and in `a, "b,c"` it would be split at its comma.
    bare = re.sub(r'"[^"]*"', "", "".join(lines))
    rows = _sample(bare.split("\n"), delimiter, quoting)
    table = rows[find_header(rows, known)[1] :] if rows else []
    spaced = [[cell.startswith(" ") for cell in row[1:] if cell] for row in table]
    return bool(spaced and spaced[0]) and all(map(all, spaced))


def _rows(lines: Iterable[str], path: Path, dialect: dict[str, Any]) -> Iterator[Row]:
    delimiter, start, separators = dialect["delimiter"], 1, 0

    def counted() -> Iterator[str]:
        nonlocal separators
        for line in lines:
            separators += line.count(delimiter)
            if separators > _MOST_SEPARATORS:
                raise BadInput(f"{path.name}, line {start} has more cells than the limit.")
            yield line

    reader = csv.reader(counted(), strict=True, **dialect)
    kind = SemicolonCell if delimiter == ";" else Cell
    try:
        for cells in reader:
            yield start, list(map(kind, cells))
            start, separators = reader.line_num + 1, 0
    except csv.Error as error:
        raise BadInput(
            f"{path.name}, line {start}: a cell opens with a double quote and does not end with "
            f'one ({error}). Inside quotes, write a quote twice: "a ""b"" c". If quotes mean '
            "nothing in this file, say so in suite.toml: [cases] quotes = false"
        ) from None
