"""The part of a case that each column gives. Roles are given out one by one, from what is free."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from harness.authoring.tables.names import is_called, prefix_of
from harness.authoring.tables.options import Options, options_in
from harness.authoring.tables.survey import Survey, listed
from harness.base.errors import BadInput
from harness.core.values import fold


@dataclass(frozen=True)
class Told:
    """What the user's arguments settle."""

    inputs: Sequence[str] = ()
    expected: Sequence[str] = ()
    choices: Sequence[str] = ()
    expected_as: str | None = None
    header: bool | None = None
    sheet: str | None = None


@dataclass
class Roles:
    table: Survey
    inputs: list[str] = field(default_factory=list)
    expected: list[str] = field(default_factory=list)
    options: Options | None = None
    accept: str | None = None
    others: dict[str, list[str]] = field(default_factory=dict)  # by part: id, pair and so on
    reasons: dict[str, str] = field(default_factory=dict)  # why a name is no input

    @classmethod
    def as_told(cls, table: Survey, told: Told) -> "Roles":
        def named(names: Sequence[str], argument: str) -> list[str]:
            found = list(dict.fromkeys(table.named(name, argument) for name in names))
            for name in found:
                if not table.present(name):
                    raise BadInput(
                        f"{table.path}: {listed([name])} is empty. Give {argument} another."
                    )
            return found

        roles = cls(table, named(told.inputs, "`inputs=`"), named(told.expected, "`expected=`"))
        if choices := named(told.choices, "`choices=`"):
            roles.options = (
                Options(choices, True) if len(choices) > 1 else options_in(table, *choices)
            )
        return roles

    @property
    def answers(self) -> list[str]:
        """The names that hold the right answers."""
        return [*self.expected, *filter(None, [self.accept])]

    @property
    def used(self) -> list[str]:
        shown = [*self.inputs, *(self.options.names if self.options else ())]
        return [*shown, *self.answers, *(name for part in self.others.values() for name in part)]

    @property
    def has_assertions(self) -> bool:
        """The expected answers are promptfoo's."""
        [name, *others] = self.expected
        return not (others or self.options) and is_called("assertion", name)

    @property
    def is_conversation(self) -> bool:
        return self.table.holds_messages(self.inputs[0])

    def free(self) -> list[str]:
        """Columns, and what is within them, that have values and no role yet."""
        table, used = self.table, self.used
        return [
            name
            for name in table.names
            if not any(at in used for at in table.lineage(name))
            and not any(is_called("meta", at) for at in table.lineage(name)[1:])
            and not name.startswith("unnamed column")
            and table.present(name)
        ]

    def free_columns(self) -> list[str]:
        """Whole columns, of which no part has a role."""
        table, used = self.table, self.used
        columns = (name for name in self.free() if name not in table.parents)
        return [name for name in columns if not any(table.overlaps(name, at) for at in used)]

    def give(self, part: str, fits: Callable[[str], bool] = bool) -> None:
        """An optional part goes to the column that is named for it, if there is one."""
        found = [n for n in self.free_columns() if is_called(part, n) and self.table.is_scalar(n)]
        found.sort(key=lambda name: fold(name) != part)
        self.others[part] = list(filter(fits, found))[:1]

    def give_meta(self) -> None:
        table, free = self.table, self.free_columns()
        self.others["meta"] = [name for name in free if prefix_of(name) == "meta"]
        if "meta" in set(free) - table.parsed and table.is_object("meta"):
            self.others["meta"] = ["meta"]
