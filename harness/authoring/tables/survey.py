"""A table as `init` first sees it: how it is read, and what each column holds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from harness.authoring.exposure import searchable, spread
from harness.authoring.tables.infer import is_number, plain_data, text_of
from harness.authoring.tables.names import is_called, is_known, prefix_of, runs
from harness.base import limits
from harness.base.documents import suggest
from harness.base.errors import BadInput, Finding
from harness.base.files import Encodings
from harness.core.strict_json import JsonError, brief, loads
from harness.core.values import fold
from harness.ingest import messages
from harness.ingest.cells import CellText
from harness.ingest.choices import printed_list
from harness.ingest.columns import find_column
from harness.ingest.formats import PARQUET, TABLES, WORKBOOKS, read_records
from harness.ingest.guess import SAMPLE_ROWS
from harness.ingest.source import CaseSource, TableFile

_MOST_KEYS = 30  # an object with more is a mapping, and its keys are data
_DEEPEST = 3
_MOST_SHOWN = 30


@dataclass
class Survey:
    """A name is that of a column, or a dotted path into one."""

    path: Path
    options: dict[str, Any]  # of [cases], for reading the file
    records: list[tuple[str, Any]]  # each with its place; a faulty one is a Finding
    foreign: dict[str, str]  # the columns that are not JSON data, each with its type
    columns: list[str] = field(default_factory=list)
    parents: dict[str, str] = field(default_factory=dict)  # of each dotted path
    parsed: set[str] = field(default_factory=set)  # the columns whose cells hold JSON
    _values: dict[str, list[Any]] = field(default_factory=dict)
    _present: dict[str, list[Any]] = field(default_factory=dict)
    _texts: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.rows = rows = [row for _, row in self.records if isinstance(row, dict)]
        self.columns = list({key: None for row in rows for key in row})
        if not self.columns or len(self.columns) > limits.COLUMNS:
            faults = (f" The first: {row}." for _, row in self.records if isinstance(row, Finding))
            advice = next(faults, " It needs a header and some cases.")
            raise BadInput(f"{self.path} has no row that can be read.{advice}")
        for column in self.columns:
            values = [row.get(column) for row in rows]
            if data := _parsed(values):
                self.parsed.add(column)
            self._add(column, data or values, 1)

    @property
    def names(self) -> list[str]:
        return list(self._values)

    def values(self, name: str) -> list[Any]:
        """One for each row that can be read; None where it has none."""
        return self._values[name]

    def sample(self, name: str) -> Sequence[Any]:
        """Those of some rows, which are the same for every name."""
        return spread(self._values[name])

    def present(self, name: str) -> list[Any]:
        """Some of the values that are not empty, if there are any."""
        if name not in self._present:
            self._present[name] = list(spread(list(filter(has_value, self._values[name]))))
        return self._present[name]

    def texts(self, name: str) -> list[str]:
        """Those of the sample, folded."""
        if name not in self._texts:
            self._texts[name] = [searchable(plain_data(value)) for value in self.sample(name)]
        return self._texts[name]

    def is_list(self, name: str) -> bool:
        return any(isinstance(value, list) for value in self.present(name))

    def is_object(self, name: str) -> bool:
        return all(isinstance(value, dict) for value in self.present(name))

    def is_scalar(self, name: str) -> bool:
        return not any(isinstance(value, dict | list) for value in self.present(name))

    def is_distinct(self, name: str) -> bool:
        texts = [text_of(value).strip() for value in self._values[name]]
        return all(texts) and len(set(texts)) == len(texts)

    def is_input(self, name: str) -> bool:
        named = is_called("input", self.key(name)) or prefix_of(name) == "input"
        return named or self.holds_messages(name)

    def holds_messages(self, name: str) -> bool:
        return any(map(messages.is_messages, self.present(name)))

    def ends_in_a_reply(self, name: str) -> bool:
        talks = filter(messages.is_messages, self.present(name))
        replied = [messages.role_of(talk[-1]) == "assistant" for talk in talks]
        return sum(replied) > len(replied) / 2

    def children(self, name: str) -> list[str]:
        return [child for child, parent in self.parents.items() if parent == name]

    def lineage(self, name: str) -> list[str]:
        """`name` and all that it is within, its column last."""
        return [name, *(self.lineage(self.parents[name]) if name in self.parents else ())]

    def key(self, name: str) -> str:
        """The last step of a path."""
        return name[len(self.parents[name]) + 1 :] if name in self.parents else name

    def overlaps(self, one: str, other: str) -> bool:
        return one in self.lineage(other) or other in self.lineage(one)

    def named(self, name: str, argument: str) -> str:
        """What the user means by `name`."""
        column, steps = find_column(name, tuple(self.columns)) or (None, ())
        for step in steps:
            if column and step.isdigit() and any(isinstance(v, list) for v in self.sample(column)):
                self.add_item(column, int(step))
            column = path if (path := f"{column}.{step}") in self._values else None
        if column is None:
            hint = suggest(name, self.names[:_MOST_SHOWN])
            raise BadInput(f"{self.path} has no column {brief(name, 60)} for {argument} ({hint}).")
        return column

    def add_item(self, name: str, index: int) -> str:
        """The name of one item of a column of lists."""
        lists = (value if isinstance(value, list) else [] for value in self._values[name])
        self._values[path := f"{name}.{index}"] = [next(iter(v[index:]), None) for v in lists]
        self.parents[path] = name
        return path

    def json_columns(self, names: Sequence[str]) -> list[str]:
        """Those whose cells must be read as JSON to reach `names`."""
        return sorted({self.lineage(n)[-1] for n in names if n in self.parents} & self.parsed)

    def unsure(self, doubt: str, argument: str) -> BadInput:
        """A question to the user, with what they need to answer it."""
        shown = [name for name in self.names if not self.children(name) and self.present(name)]
        lines = [f"  {brief(n, 40):24} {_glimpse(self.present(n)[0])}" for n in shown[:_MOST_SHOWN]]
        if len(shown) > _MOST_SHOWN:
            lines.append(f"  and {len(shown) - _MOST_SHOWN} more")
        guessed = self.options.get("header") is not False and not any(map(is_known, self.columns))
        if guessed and self.path.suffix.lower() in TABLES:
            lines.append("If those names are a case, and not a header, add `header=False`.")
        heading = (
            f"{self.path}: {doubt}. Say which with {argument}. Its columns, each with a value:"
        )
        return BadInput("\n".join([heading, *lines]))

    def _add(self, name: str, values: list[Any], depth: int) -> None:
        self._values[name] = values
        present = [value for value in spread(values) if value not in (None, [])]
        objects = [item for v in present for item in (v if isinstance(v, list) else [v])]
        reachable = name in self.parents or "." not in name
        if not (reachable and depth < _DEEPEST and all(isinstance(o, dict) for o in objects)):
            return
        keys = list({key: None for item in objects for key in item})
        for key in keys if len(keys) <= _MOST_KEYS else ():
            if "." not in key and (path := f"{name}.{key}") not in self.columns:
                self.parents[path] = name
                self._add(path, [_member(value, key) for value in values], depth + 1)


def survey(path: Path, header: bool | None, sheet: str | None, said: list[str]) -> Survey:
    """With `header` None, the first row decides whether a table has one."""
    suffix, encodings = path.suffix.lower(), Encodings()
    options: dict[str, Any] = {}
    foreign: dict[str, str] = {}
    if suffix in WORKBOOKS:
        if sheet := sheet or _sheet_of(path):
            options["sheet"] = sheet
            said.append(f"The cases are on the sheet {brief(sheet)}.")
    elif sheet:
        raise BadInput(f"`sheet=` is for a workbook, and {path} is none.")
    elif suffix in PARQUET:
        from harness.ingest.parquet import foreign_columns

        foreign = foreign_columns(path)
    if suffix in TABLES:
        if header is None:
            header = not _starts_with_a_case(_first_rows(path, sheet, encodings))
        options["header"] = header
        if not header:
            said.append("The file has no header, so its columns are called 1, 2 and so on.")
    elif header is False:
        raise BadInput(f"`header=False` is for CSV, TSV and XLSX, and {path} names its values.")
    source = CaseSource.parse(options | {"ignore": list(foreign)}, str(path))
    file = TableFile(path, source, is_known, encodings)
    records = list(islice(read_records(file), limits.CASES + 1))
    if encodings.guessed:
        said.append(f"The file is not Unicode, and is read as {file.encoding}.")
    return Survey(path, options | file.guessed, records, foreign)


def has_value(value: Any) -> bool:
    return isinstance(value, dict | list) or bool(text_of(value).strip())


def _sheet_of(path: Path) -> str | None:
    from harness.ingest.workbook import likely_sheets

    sheets = likely_sheets(path, is_known)
    if len(sheets) > 1:
        # A sheet of notes has one column.
        tables = (s for s in sheets if any(any(r[1:]) for r in _first_rows(path, s, Encodings())))
        sheets = list(tables) or sheets
    if len(sheets) > 1:
        raise BadInput(
            f"{path} could have its cases on the sheets {brief(sheets, 300)}. Say which with "
            "`sheet=NAME`."
        )
    return next(iter(sheets), None)


def _first_rows(path: Path, sheet: str | None, encodings: Encodings) -> list[list[str]]:
    file = TableFile(path, CaseSource(sheet=sheet, header=False), encodings=encodings)
    records = islice(read_records(file), SAMPLE_ROWS)
    return [[text_of(c).strip() for c in r.values()] for _, r in records if isinstance(r, dict)]


def _starts_with_a_case(rows: list[list[str]]) -> bool:
    """Whether the first full row is like the others. A header names the cells below it."""
    filled = [sum(map(bool, row)) for row in rows]
    rows = [row for row, count in zip(rows, filled, strict=True) if count > max(filled) / 2]
    if len(rows) < 2 or (first := rows.pop(0)) == list(map(str, range(len(first)))):
        return False  # pandas numbers the columns that have no names
    lettered = {name for _, run in runs(first) for name in run}
    likeness = 0
    for cell, below in zip(
        first, zip(*(r for r in rows if r != first), strict=False), strict=False
    ):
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


def _parsed(values: list[Any]) -> list[Any] | None:
    """The lists or objects in a column of cells, if each cell that is not empty holds one."""
    data: list[Any] = []
    for value in values:
        word = value.strip() if isinstance(value, CellText) else None
        if value is None or word == "":
            data.append(None)
        elif word and word[0] in "[{" and (found := _data_in(word)) is not None:
            data.append(found)
        else:
            return None
    return data if any(item is not None for item in data) else None


def _data_in(word: str) -> Any:
    with suppress(JsonError):
        return loads(word)
    return printed_list(word)


def _member(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_member(item, key) for item in value]
    return value.get(key) if isinstance(value, dict) else None


def _glimpse(value: Any) -> str:
    return brief(value if isinstance(value, dict | list) else text_of(value), 60)


def listed(columns: Sequence[str]) -> str:
    return ("the column " if len(columns) == 1 else "the columns ") + ", ".join(map(brief, columns))
