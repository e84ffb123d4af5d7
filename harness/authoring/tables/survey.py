"""A table as `init` first sees it: how it is read, and which columns it has."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from harness.authoring.exposure import spread
from harness.authoring.tables.column import TableColumn, plain_data, text_of
from harness.authoring.tables.infer import is_number
from harness.authoring.tables.names import is_known, runs
from harness.base import limits
from harness.base.documents import suggest
from harness.base.errors import BadInput, Finding
from harness.base.files import Encodings
from harness.core.strict_json import brief
from harness.core.values import fold
from harness.ingest.cells import UNTYPED, CellReader, CellText, Unreadable, is_empty
from harness.ingest.choices import data_in
from harness.ingest.columns import find_column
from harness.ingest.formats import PARQUET, TABLES, WORKBOOKS, read_records
from harness.ingest.guess import SAMPLE_ROWS
from harness.ingest.source import CaseSource, TableFile

_MOST_KEYS = 30  # an object with more is a mapping, and its keys are data
_DEEPEST = 3
_MOST_SHOWN = 30


class Survey:
    """With `header` None, the first row decides whether a table has one."""

    def __init__(self, path: Path, header: bool | None, sheet: str | None, **told: Any) -> None:
        """`told` has keys of [cases] that the user gave."""
        self.path, self.encodings = path, Encodings()
        self.said: list[str] = []  # all that is assumed about it
        self.options: dict[str, Any] = {k: v for k, v in told.items() if v}  # of [cases]
        self.foreign: dict[str, str] = {}  # the columns that are not JSON data, each with its type
        records = self._read(header, sheet)
        self.size = len(records)
        self.rows = [row for _, row in records if isinstance(row, dict)]
        self.places = [place for place, row in records if isinstance(row, dict)]
        self.faults = [row for _, row in records if isinstance(row, Finding)]
        self.names = tuple({key: None for row in self.rows for key in row})
        if not self.names or len(self.names) > limits.COLUMNS:
            faults = (f" The first: {row}." for row in self.faults)
            advice = next(faults, " It needs a header and some cases.")
            raise BadInput(f"{path} has no row that can be read.{advice}")
        self.by_name: dict[str, TableColumn] = {}  # its columns, and all that is within them
        for name in self.names:
            cells = [row.get(name) for row in self.rows]
            data = _parsed(cells)
            self._add(TableColumn(name, data or cells, parsed=bool(data)))
        self.columns = [self.by_name[name] for name in self.names]

    def data(self) -> Iterator[dict[str, Any]]:
        """Its rows' lists and objects, also those that cells hold, as JSON data."""
        nested = [column for column in self.columns if column.holds(dict | list)]
        for n in range(len(self.rows)):
            yield {c.name: CellReader().read(plain_data(c.values[n]), UNTYPED) for c in nested}

    def named(self, name: str, argument: str) -> TableColumn:
        """What the user means by `name`."""
        first, steps = find_column(name, self.names) or (None, ())
        column = None if first is None else self.by_name[first]
        for step in steps:
            if column and step.isdigit() and column.holds(list):
                self.item(column, int(step))
            column = column and self.by_name.get(f"{column.name}.{step}")
        if column is None:
            hint = suggest(name, list(self.by_name)[:_MOST_SHOWN])
            raise BadInput(f"{self.path} has no column {brief(name, 60)} for {argument} ({hint}).")
        return column

    def item(self, column: TableColumn, index: int) -> TableColumn:
        """One item of each of its lists."""
        if (name := f"{column.name}.{index}") not in self.by_name:
            lists = (value if isinstance(value, list) else [] for value in column.values)
            items = [value[index] if index < len(value) else None for value in lists]
            self.by_name[name] = TableColumn(str(index), items, column.lineage)
            column.children.append(self.by_name[name])
        return self.by_name[name]

    def unsure(self, doubt: str, argument: str) -> BadInput:
        """A question to the user, with what they need to answer it."""
        shown = [each for each in self.by_name.values() if each.present and not each.children]
        lines = [
            f"{self.path}: {doubt}. Say which with {argument}. Its columns, each with a value:"
        ]
        for column in shown[:_MOST_SHOWN]:
            value = column.present[0]
            glimpse = brief(value if isinstance(value, dict | list) else text_of(value), 60)
            lines.append(f"  {brief(column.name, 40):24} {glimpse}")
        if len(shown) > _MOST_SHOWN:
            lines.append(f"  and {len(shown) - _MOST_SHOWN} more")
        if self.options.get("header") and not any(map(is_known, self.names)):
            lines.append("If those names are a case, and not a header, add `header=False`.")
        return BadInput("\n".join(lines))

    def _add(self, column: TableColumn) -> None:
        self.by_name[column.name] = column
        present = [value for value in spread(column.values) if value not in (None, [])]
        objects = [item for v in present for item in (v if isinstance(v, list) else [v])]
        reachable = "." not in column.key and len(column.lineage) < _DEEPEST
        if not (reachable and all(isinstance(item, dict) for item in objects)):
            return
        keys = list({key: None for item in objects for key in item})
        for key in keys if len(keys) <= _MOST_KEYS else ():
            if "." not in key and f"{column.name}.{key}" not in self.names:
                child = TableColumn(key, _member(column.values, key), column.lineage)
                column.children.append(child)
                self._add(child)

    def _read(self, header: bool | None, sheet: str | None) -> list[tuple[str, Any]]:
        """Its records, each with its place. A faulty one is a Finding."""
        path, suffix = self.path, self.path.suffix.lower()
        if suffix in WORKBOOKS:
            if sheet := sheet or self._sheet():
                self.options["sheet"] = sheet
                self.said.append(f"The cases are on the sheet {brief(sheet)}.")
        elif sheet:
            raise BadInput(f"`sheet=` is for a workbook, and {path} is none.")
        elif suffix in PARQUET:
            from harness.ingest.parquet import foreign_columns

            self.foreign = foreign_columns(path)
        if suffix in TABLES:
            if header is None:
                header = not _starts_with_a_case(self._first_rows(sheet))
            self.options["header"] = header
            if not header:
                self.said.append(
                    "The file has no header, so its columns are called 1, 2 and so on."
                )
        elif header is False:
            raise BadInput(f"`header=False` is for CSV, TSV and XLSX, and {path} names its values.")
        file = TableFile(path, self._source(ignore=list(self.foreign)), is_known, self.encodings)
        records = list(islice(read_records(file), limits.CASES + 1))
        self.options |= file.guessed
        if file.totals_at:
            self.options["totals"] = True
            self.said.append(f"Left out: {file.totals_at}, since it is a row of totals.")
        if file.sum_at:
            self.options["totals"] = False
            self.said.append(
                f"Kept as a case: {file.sum_at}, though it has the sum of the rows above. "
                "If it is their total, delete it."
            )
        if self.encodings.guessed:
            self.options["fallback_encoding"] = file.encoding
            self.said.append(f"The file's encoding is {file.encoding}.")
        return records

    def _source(self, **keys: Any) -> CaseSource:
        return CaseSource.parse(self.options | {"totals": True} | keys, str(self.path))

    def _sheet(self) -> str | None:
        from harness.ingest.workbook import likely_sheets

        sheets = likely_sheets(self.path, is_known)
        if len(sheets) > 1:
            # A sheet of notes has one column.
            sheets = [s for s in sheets if any(any(r[1:]) for r in self._first_rows(s))] or sheets
        if len(sheets) > 1:
            doubt = f"{self.path} could have its cases on the sheets {brief(sheets, 300)}"
            raise BadInput(f"{doubt}. Say which with `sheet=NAME`.")
        return next(iter(sheets), None)

    def _first_rows(self, sheet: str | None) -> list[list[str]]:
        file = TableFile(self.path, self._source(sheet=sheet, header=False), None, self.encodings)
        rows = (row for _, row in islice(read_records(file), SAMPLE_ROWS) if isinstance(row, dict))
        return [[text_of(cell).strip() for cell in row.values()] for row in rows]


def _starts_with_a_case(rows: list[list[str]]) -> bool:
    """Whether the first full row is like the others. A header names the cells below it."""
    most = max((sum(map(bool, row)) for row in rows), default=0)
    rows = [row for row in rows if sum(map(bool, row)) > most / 2]
    if len(rows) < 2 or (first := rows[0]) == list(map(str, range(len(first)))):
        return False  # pandas numbers the columns that have no names
    lettered = {name for _, run in runs(first) for name in run}
    columns = zip(*(row for row in rows if row != first), strict=False)
    likeness = 0
    for cell, below in zip(first, columns, strict=False):
        recurs = fold(cell) in map(fold, below)
        if is_known(cell) and not recurs:
            likeness -= 1
        elif _is_sentence(cell):
            likeness += 2 if sum(map(_is_sentence, below)) > len(below) / 2 else 0
        elif cell and (cell not in lettered or first.count(cell) > 1):
            likeness += recurs or all(map(is_number, (cell, *filter(None, below))))
    return likeness > 0


def _is_sentence(text: str) -> bool:
    words = len(text.split())
    return words > 5 or (words > 2 and bool(re.search(r"[.?!:]$", text)))


def _parsed(cells: list[Any]) -> list[Any] | None:
    """The lists or objects in a column of cells, if each cell that is not empty holds one."""
    filled = [cell for cell in cells if not (cell is None or is_empty(cell))]
    if filled and all(isinstance(cell, CellText) and cell.strip()[0] in "[{" for cell in filled):
        with suppress(Unreadable):
            return [data_in(cell.strip()) if cell and cell.strip() else None for cell in cells]
    return None


def _member(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_member(item, key) for item in value]
    return value.get(key) if isinstance(value, dict) else None
