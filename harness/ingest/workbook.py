"""XLSX, through openpyxl, once the archive is known not to be a bomb."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn
from xml.etree.ElementTree import iterparse
from xml.parsers import expat

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from harness.base import limits
from harness.base.documents import suggest
from harness.base.errors import BadInput
from harness.base.files import require_file
from harness.core.values import fold
from harness.ingest.cells import Broken, CellText, Retyped
from harness.ingest.guess import SAMPLE_ROWS, find_header
from harness.ingest.source import Known, Located, TableFile
from harness.ingest.table import NumberedRow, table_records

_EMPTY = CellText()
_NOT_COMPUTED = Broken("its formula was never computed. Open the workbook and save it")
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")  # openpyxl 3.1 leaves these as they are
_CELL_COST = 8  # in characters of the budget
_LAST_ROW = 2**20


def workbook_records(file: TableFile) -> Located:
    path, named = file.path, file.source.sheet
    with _opened(path) as book:
        if not named:
            names = _likely_sheets(book, path, file.is_known)
        elif not (names := [s.title for s in book.worksheets if fold(s.title) == fold(named)][:1]):
            raise BadInput(f"{path} has no sheet '{named}' ({suggest(named, book.sheetnames)}).")
        if len(names) > 1:
            raise BadInput(
                f"{path} could have its cases on the sheets {', '.join(names)}. Name one in "
                f'suite.toml: [cases] sheet = "{names[0]}"'
            )
        if names:
            yield from table_records(file, _rows(book[names[0]], path), "row", ragged=True)


def likely_sheets(path: Path, known: Known) -> list[str]:
    with _opened(path) as book:
        return _likely_sheets(book, path, known)


def _likely_sheets(book: Any, path: Path, known: Known) -> list[str]:
    """The visible sheets whose header has known names; failing that, those that are not empty."""
    headed = {}
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            filled = (cells for _, cells in _stored(sheet, path) if any(cells))
            if rows := list(islice(filled, SAMPLE_ROWS)):
                headed[sheet.title] = find_header(rows, known)[0] > 0
    return [name for name in headed if headed[name]] or list(headed)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require_file(path, limits.DOCUMENT_BYTES)
    with path.open("rb") as file:
        with _reading(path):
            _refuse_bombs(zipfile.ZipFile(file), path)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            yield book


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and drawings
            yield
    except BadInput:
        raise
    except Exception as error:  # openpyxl raises whatever a damaged part happens to cause
        raise BadInput(
            f"{path} is damaged, encrypted or not an XLSX workbook ({str(error)[:100]}). "
            "Save it again as XLSX or CSV."
        ) from None


def _refuse_bombs(archive: zipfile.ZipFile, path: Path) -> None:
    # zipfile unpacks no more than a member declares, so the declared sizes can be relied on.
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > max(limits.MIB, path.stat().st_size * limits.UNPACK_RATIO):
        _too_large(path, f"{limits.UNPACK_RATIO} times its size")
    if unpacked > limits.DOCUMENT_BYTES:
        _too_large(path)

    def doctype(*_: Any) -> NoReturn:
        raise ValueError("it declares XML entities")

    def element(*_: Any) -> NoReturn:
        raise expat.ExpatError  # past the place for a declaration

    for member in archive.infolist():
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is packed in a way that no spreadsheet uses")
        parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler, parser.StartElementHandler = doctype, element
        with suppress(expat.ExpatError), archive.open(member) as part:
            parser.Parse(part.read(member.file_size), True)


def _too_large(path: Path, limit: str = f"{limits.DOCUMENT_BYTES // limits.MIB} MiB") -> NoReturn:
    raise BadInput(f"{path} unpacks to more than the limit of {limit}. Save the sheet as CSV.")


def _stored(sheet: Any, path: Path) -> Iterator[tuple[int, list[Any]]]:
    """The rows that have cells."""
    sheet.reset_dimensions()  # the declared ones are often wrong, and would cut the table
    rows, budget = enumerate(sheet.iter_rows(), 1), limits.DOCUMENT_BYTES
    while True:
        with _reading(path):
            number, row = next((r for r in rows if r[1] or r[0] > _LAST_ROW), (0, ()))
            cells = list(map(_value, row))
        # One stored string can stand in any number of cells.
        budget -= _CELL_COST * len(cells) + sum(len(c) for c in cells if isinstance(c, str))
        if budget < 0 or number > _LAST_ROW:
            _too_large(path)
        if not number:
            return
        yield number, cells


def _rows(sheet: Any, path: Path) -> Iterator[NumberedRow]:
    with _reading(path):
        merged, uncomputed = _hidden_structure(sheet)
    above: dict[int, tuple[int, Any]] = {}  # by column: a merged cell's last row, and its value
    for number, cells in _stored(sheet, path):
        for column in uncomputed.get(number, ()):
            cells[column : column + 1] = [_NOT_COMPUTED]
        for column, last in merged.get(number, {}).items():
            above[column] = last, cells[column] if column < len(cells) else _EMPTY
        above = {column: span for column, span in above.items() if span[0] >= number}
        if any(cells):
            for column, (_, value) in above.items():
                cells += [_EMPTY] * (column + 1 - len(cells))
                cells[column] = value
            yield number, cells


def _hidden_structure(sheet: Any) -> tuple[dict[int, dict[int, int]], dict[int, list[int]]]:
    """By row: where merged cells start and end, and the formulas that have no stored result.

    openpyxl 3.1 shows both as empty cells when it streams.
    """
    merged: dict[int, dict[int, int]] = {}
    uncomputed: dict[int, list[int]] = {}
    with sheet._get_source() as part:
        for _, element in iterparse(part):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                left, top, _, bottom = range_boundaries(element.attrib["ref"])
                if left and top and bottom and left <= limits.COLUMNS:
                    merged.setdefault(top, {})[left - 1] = bottom
            elif tag == "c" and len(element) and element[0].tag.endswith("}f"):
                if not element.findtext("{*}v") and element.get("t") != "str":
                    row, column = coordinate_to_tuple(element.attrib["r"])
                    uncomputed.setdefault(row, []).append(column - 1)
            elif tag == "row":
                element.clear()
    return merged, uncomputed


def _value(cell: Any) -> Any:
    if cell.value is None:
        return _EMPTY
    if cell.data_type == "e":
        return Broken(f"it holds the spreadsheet error {cell.value}")
    if isinstance(cell.value, str):
        text = _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), cell.value)
        return CellText(re.sub(r"\r\n?", "\n", text))
    return Retyped(cell.value, cell.number_format)
