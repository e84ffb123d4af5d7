"""What one column of a table holds."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from harness.authoring.exposure import searchable, spread
from harness.authoring.tables.names import is_called
from harness.core.strict_json import brief
from harness.ingest import messages
from harness.ingest.cells import TEXT, Broken, CellReader, Retyped, Unreadable
from harness.ingest.columns import prefix_of


@dataclass(eq=False)
class TableColumn:
    """A column of the file, or what a dotted path reaches within one."""

    key: str  # the last step of its path
    values: list[Any]  # one for each row that can be read; None where it has none
    around: Sequence["TableColumn"] = ()  # all that it is within, the file's column last
    parsed: bool = False  # its cells hold JSON
    children: list["TableColumn"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.lineage = [self, *self.around]
        self.name = ".".join(column.key for column in reversed(self.lineage))
        self.prefix = prefix_of(self.name)

    @cached_property
    def present(self) -> Sequence[Any]:
        """Some of the values that are not empty, if there are any."""
        return spread([v for v in self.values if isinstance(v, dict | list) or text_of(v).strip()])

    @cached_property
    def texts(self) -> list[str]:
        """Folded, and of some rows, which are the same for every column."""
        return [searchable(plain_data(value)) for value in spread(self.values)]

    def holds(self, kind: Any) -> bool:
        return any(isinstance(value, kind) for value in self.present)

    def holds_only(self, kind: Any) -> bool:
        return all(isinstance(value, kind) for value in self.present)

    def holds_objects(self) -> bool:
        """Also within lists."""
        return any(map(_has_object, self.present))

    def is_called(self, *parts: str) -> bool:
        return any(is_called(part, self.key) for part in parts)

    def is_distinct(self) -> bool:
        texts = [text_of(value).strip() for value in self.values]
        return all(texts) and len(set(texts)) == len(texts)

    def is_input(self) -> bool:
        return self.is_called("input") or self.prefix == "input" or self.holds_messages()

    def holds_messages(self) -> bool:
        return any(map(messages.is_messages, self.present))

    def ends_in_a_reply(self) -> bool:
        talks = filter(messages.is_messages, self.present)
        replied = [messages.role_of(talk[-1]) == "assistant" for talk in talks]
        return sum(replied) > len(replied) / 2

    def is_in(self, *others: "TableColumn") -> bool:
        """It is one of them, or within one."""
        return any(column in others for column in self.lineage)

    def overlaps(self, *others: "TableColumn") -> bool:
        return self.is_in(*others) or any(self in other.around for other in others)


def _has_object(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_has_object, value)))


def listed(*columns: TableColumn) -> str:
    names = ", ".join(brief(column.name) for column in columns)
    return f"the column {names}" if len(columns) == 1 else f"the columns {names}"


def json_columns(columns: Iterable[TableColumn]) -> list[str]:
    """The names of those whose cells must be read as JSON to reach `columns`."""
    return sorted({outer.name for column in columns for outer in column.around if outer.parsed})


def text_of(value: Any) -> str:
    """A value of any format, much as it was typed."""
    if isinstance(value, Retyped):
        with suppress(Unreadable):
            return str(CellReader().read(value, TEXT))
        return str(value.value)
    return "" if value is None else str(value)


def plain_data(value: Any) -> Any:
    """The value, or the text of a workbook's cell."""
    return text_of(value) if isinstance(value, Retyped | Broken) else value
