"""How a table writes its numbers and dates. One cell may have two readings where all have one."""

import re
from collections.abc import Sequence
from typing import Any

from harness.authoring.tables.column import TableColumn, listed, text_of
from harness.authoring.tables.infer import are_dates, are_numbers
from harness.authoring.tables.survey import Survey
from harness.base.errors import BadInput
from harness.core.strict_json import brief
from harness.ingest.cells import CellText, SemicolonCell, number_readings

_DATE_FORMATS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y")


def notation_of(table: Survey, columns: Sequence[TableColumn]) -> dict[str, Any]:
    """The keys of [cases] that `columns` need."""
    typed = {
        column: [v for v in column.values if isinstance(v, CellText) and v.strip()]
        for column in columns
    }
    keys = {}
    numeric = {column: cells for column, cells in typed.items() if are_numbers(cells)}
    if mark := table.options.get("decimal_mark") or _decimal_mark(table, numeric):
        keys["decimal_mark"] = mark
    for cells in typed.values():
        if cells and not are_dates(cells, None):
            fitting = [form for form in _DATE_FORMATS if are_dates(cells, form)]
            if len(fitting) == 1:
                keys.setdefault("date_format", fitting[0])
    return keys


def _decimal_mark(table: Survey, numeric: dict[TableColumn, list[CellText]]) -> str | None:
    marks, doubted = {".", ","}, None
    for column, cells in numeric.items():
        for cell in cells:
            readings = {m: n for m in ".," for n in number_readings(cell.strip(), m).values()}
            marks &= readings.keys()
            if len(set(readings.values())) > 1 and (isinstance(cell, SemicolonCell) or "," in cell):
                doubted = doubted or (column, cell, readings)
    if len(marks) == 1:
        return marks.pop()
    if marks and doubted:
        column, cell, readings = doubted
        # Where decimal commas are at home, cells are parted by semicolons.
        foreign = "." if isinstance(cell, SemicolonCell) else ","
        if foreign in cell and _are_grouped(numeric[column]):
            return "." if "," in cell else ","
        raise BadInput(
            f"{table.path}: {brief(text_of(cell))} in {listed(column)} could be {readings['.']} or "
            f"{readings[',']}. Say which with `decimal_mark='.'` or `decimal_mark=','`."
        )
    return None


def _are_grouped(cells: list[CellText]) -> bool:
    """Beside whole numbers below 1000, a mark that is always before three digits parts groups."""
    whole = [cell.strip() for cell in cells if not re.search("[.,]", cell)]
    return bool(whole) and not any(re.search(r"\d{4}", cell) for cell in whole)
