"""The part of a case that each column gives. Roles are given out one by one, from what is free."""

from collections.abc import Callable, Sequence

from harness.authoring.tables.column import TableColumn, listed
from harness.authoring.tables.names import is_called
from harness.authoring.tables.options import Options, options_in
from harness.authoring.tables.survey import Survey
from harness.base.errors import BadInput
from harness.core.values import fold

ColumnNames = str | Sequence[str]


class Roles:
    """It starts with those that the user has given."""

    def __init__(
        self, table: Survey, inputs: ColumnNames, expected: ColumnNames, choices: ColumnNames
    ) -> None:
        self.table = table
        self.inputs = self._named(inputs, "`inputs=`")
        self.expected = self._named(expected, "`expected=`")
        self.told_expected = bool(self.expected)
        self.options: Options | None = None
        if given := self._named(choices, "`choices=`"):
            self.options = Options(given, True) if len(given) > 1 else options_in(given[0], True)
        self.accept: TableColumn | None = None
        self.others: dict[str, list[TableColumn]] = {}  # by part: id, pair and so on
        self.reasons: dict[TableColumn, str] = {}  # why it is no input

    @property
    def answers(self) -> list[TableColumn]:
        """Those that hold the right answers."""
        return [*self.expected, *filter(None, [self.accept])]

    @property
    def used(self) -> list[TableColumn]:
        shown = [*self.inputs, *(self.options.used if self.options else ())]
        return [*shown, *self.answers, *(each for part in self.others.values() for each in part)]

    @property
    def has_assertions(self) -> bool:
        """The expected answers are promptfoo's."""
        return not self.options and any(is_called("assertion", c.name) for c in self.expected)

    def free(self) -> list[TableColumn]:
        """Columns, and what is within them, that have values and no role yet."""
        used = self.used
        return [
            column
            for column in self.table.by_name.values()
            if not column.is_in(*used)
            and not any(is_called("meta", outer.name) for outer in column.around)
            and not column.name.startswith("unnamed column")
            and column.present
        ]

    def free_columns(self) -> list[TableColumn]:
        """Whole columns, of which no part has a role."""
        used = self.used
        return [column for column in self.free() if not (column.around or column.overlaps(*used))]

    def give(self, part: str, fits: Callable[[TableColumn], bool] = bool) -> None:
        """An optional part goes to the column that is named for it, if there is one."""
        found = [c for c in self.free_columns() if c.is_called(part) and not c.holds(dict | list)]
        found.sort(key=lambda column: fold(column.name) != part)
        self.others[part] = list(filter(fits, found))[:1]

    def give_tools(self) -> None:
        """Where the answers are lists of calls."""
        [answer, *others] = self.expected
        named = [c for c in self.free_columns() if fold(c.name) == "tools" and c.holds_objects()]
        calls = not others and answer.holds_only(list) and answer.holds_objects()
        self.others["tools"] = named if calls else []

    def give_meta(self) -> None:
        free = self.free_columns()
        whole = [c for c in free if c.name == "meta" and not c.parsed and c.holds_only(dict)]
        self.others["meta"] = whole or [column for column in free if column.prefix == "meta"]

    def _named(self, names: ColumnNames, argument: str) -> list[TableColumn]:
        table, names = self.table, [names] if isinstance(names, str) else names
        found = list(dict.fromkeys(table.named(name, argument) for name in names))
        for column in found:
            if not column.present:
                raise BadInput(f"{table.path}: {listed(column)} is empty. Give {argument} another.")
        return found
