"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from harness.base import limits
from harness.base.errors import BadInput
from harness.base.files import read_lines, refuse_fence
from harness.ingest.cells import CellText, SemicolonCell
from harness.ingest.guess import find_delimiter, is_spaced
from harness.ingest.source import Located, TableFile
from harness.ingest.table import NumberedRow, table_records

_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n?', re.IGNORECASE)
_SAMPLE_CHARS = 256 * 1024
_MOST_SEPARATORS = 2_000_000  # in one row, quoted ones included: each may become a cell in memory


def delimited_records(file: TableFile) -> Located:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    path, known = file.path, file.is_known
    lines = read_lines(path, file.encoding)
    head, size = [], 0
    while size < _SAMPLE_CHARS and (line := next(lines, None)) is not None:
        head.append(line)
        size += len(line)
    candidates = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    if head and (declared := _SEP_LINE.fullmatch(head[0])):
        candidates, head[0] = declared[1], "\n"
    sample = [line[:_SAMPLE_CHARS] for line in head]
    refuse_fence(path, "".join(sample[:5]))
    quoting = csv.QUOTE_MINIMAL if file.source.quotes else csv.QUOTE_NONE
    delimiter = file.option("delimiter", lambda: find_delimiter(sample, candidates, quoting, known))
    spaced = file.option("spaced", lambda: is_spaced(sample, delimiter, quoting, known))
    dialect = {"delimiter": delimiter, "quoting": quoting, "skipinitialspace": spaced}
    return table_records(file, _rows(chain(head, lines), path, dialect), "line")


def _rows(lines: Iterable[str], path: Path, dialect: dict[str, Any]) -> Iterator[NumberedRow]:
    delimiter, start, separators = dialect["delimiter"], 1, 0

    def counted() -> Iterator[str]:
        nonlocal separators
        for line in lines:
            separators += line.count(delimiter)
            if separators > _MOST_SEPARATORS:
                raise BadInput(f"{path.name}, line {start} has more cells than the limit.")
            yield line

    reader = csv.reader(counted(), strict=True, **dialect)
    kind = SemicolonCell if delimiter == ";" else CellText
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
