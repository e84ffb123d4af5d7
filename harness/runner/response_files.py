"""A file of responses, as scripts and spreadsheets save one, to rows of JSON data."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from harness.base.documents import read_json_lines
from harness.base.errors import BadInput, Finding
from harness.core.values import fold
from harness.ingest.cells import TEXT, CellReader, CellText, Unreadable, is_empty, json_in_cell
from harness.ingest.formats import SUFFIXES, read_records
from harness.ingest.source import CaseSource, TableFile
from harness.runner.responses import Response
from harness.schema.shape import Shape

_COUNT, _NUMBER = Shape({"type": "integer"}), Shape({"type": "number"})
_NUMBERS = {"repeat": _COUNT, "prompt_tokens": _COUNT, "output_tokens": _COUNT, "seconds": _NUMBER}
_KNOWN = {*Response.model_fields, "tool_calls"}
_LISTS = ("choices", "earlier", "tool_calls")


def response_file(path: Path) -> TableFile:
    return TableFile(path, CaseSource(totals=False), lambda name: fold(name) in ("case", "text"))


def response_rows(file: TableFile) -> Iterator[tuple[str, Any]]:
    """(place, row), with only the keys of a Response and those that may be meant as one."""
    named = file.path.suffix.lower() in SUFFIXES
    cells = CellReader()
    for place, row in read_records(file) if named else read_json_lines(file.path, file.encoding):
        if isinstance(row, Finding):
            raise BadInput(f"{row}.")
        try:
            yield place, _typed(row, cells) if isinstance(row, dict) else row
        except Unreadable as error:
            raise BadInput(f"{place}: {error}.") from None


def _typed(row: dict[str, Any], cells: CellReader) -> dict[str, Any]:
    row = {fold(key): value for key, value in row.items()}
    absent = [key for key in _KNOWN if key not in row]
    typed = {}
    for key, value in row.items():
        if is_empty(value) and key != "text":
            continue
        if key not in _KNOWN:
            # A cut-off or failed request must not pass for an answer.
            if value and (
                key.startswith(("finish", "error")) or get_close_matches(key, absent, 1, 0.8)
            ):
                typed[key] = cells.read(value, TEXT)
        elif key in _NUMBERS:
            typed[key] = cells.read(CellText(value) if type(value) is str else value, _NUMBERS[key])
        elif key in _LISTS and isinstance(value, CellText):
            typed[key] = json_in_cell(value)
        else:
            typed[key] = cells.read(value, TEXT)
    return typed
