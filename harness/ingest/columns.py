"""Which column, or which key of a JSON or YAML record, is which part of a case."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from harness.base import limits
from harness.base.documents import suggest
from harness.core.strict_json import NESTING, brief
from harness.core.values import fold
from harness.ingest.cells import Unreadable
from harness.ingest.source import CaseSource
from harness.schema.shape import Shape

PARTS = ("id", "input", "expected", "pair", "family", "rationale", "meta")
_ESSENTIAL = ("id", "input", "expected", "choice_marks")
# Suites older than these parts have columns of the same names, which their mappings leave out.
LISTS = ("choices", "accept")


@dataclass(frozen=True)
class Slot:
    """The value at `within` in `column` goes to `path` in the case."""

    path: tuple[str, ...]
    column: str
    within: tuple[str, ...] = ()

    def shares_with(self, others: "list[Slot]") -> bool:
        """One of them takes the same value."""
        return any((at.column, at.within) == (self.column, self.within) for at in others)


def mappings(source: CaseSource) -> Iterator[tuple[str, str | None, str]]:
    """(part, key or None, column) for each column that [cases] maps."""
    for part in (*PARTS, *LISTS, "choice_marks"):
        mapped = getattr(source, part)
        if isinstance(mapped, str):
            yield part, None, mapped
        elif isinstance(mapped, list):
            yield from ((part, str(index), column) for index, column in enumerate(mapped))
        elif mapped:
            yield from ((part, key, column) for key, column in mapped.items())


def is_standard(column: str) -> bool:
    return fold(column.partition(".")[0]) in PARTS


def prefix_of(column: str) -> str | None:
    """The part of a case that a column such as `input.order` gives a key of."""
    prefix, dot, _ = column.partition(".")
    return fold(prefix) if dot and fold(prefix) in ("input", "expected", "meta") else None


def key_of(column: str) -> str:
    """In `INPUT.TEXT` the capitals are a style; in `input.userId` they are the key's own."""
    prefix, _, key = column.partition(".")
    return key if prefix.strip().islower() else key.lower()


def is_known(source: CaseSource, name: str) -> bool:
    named = (fold(column) for _, _, column in mappings(source))
    return is_standard(name) or fold(name) in named


def find_column(name: str, columns: tuple[str, ...]) -> tuple[str, tuple[str, ...]] | None:
    """The column that `name` means, and the dotted path within its value."""
    first, *rest = name.split(".")
    for wanted, within in ((name, ()), (first, tuple(rest))):
        for column in (*(c for c in columns if c == wanted), *columns):
            if fold(column) == fold(wanted):
                return column, within
    return None


def slots_for(
    columns: tuple[str, ...], source: CaseSource, answer: Shape, needs_choices: bool
) -> list[Slot]:
    """Where each column goes. Unless [cases] maps some, every column must have a known name."""
    if len(columns) > limits.COLUMNS:
        raise Unreadable(f"it has more than the limit of {limits.COLUMNS:,} columns")
    slots = []
    mapped = list(mappings(source))
    for part, key, name in mapped:
        if found := find_column(name, columns):
            slots.append(Slot(_path(part, key, answer), *found))
        elif part in _ESSENTIAL or (part, key) == ("choices", None):
            hint = suggest(name, list(columns))
            problem = f"it has no column '{name}', which [cases] names as {part} ({hint})"
            if source.delimiter or source.header_row:
                problem += ". If the layout differs now, correct or remove delimiter and header_row"
            raise Unreadable(problem)
    taken = {fold(name) for name in (*source.ignore, *(slot.column for slot in slots))}
    by_name = (*PARTS, *(LISTS if not mapped else ["choices"] if needs_choices else ()))
    unknown = []
    for column in columns:
        if fold(column) in taken:
            continue
        prefix = prefix_of(column)
        if (part := prefix or fold(column)) not in by_name:
            unknown.append(column)
        elif getattr(source, part) is None:
            slots.append(Slot(_path(part, prefix and key_of(column), answer), column))
    if not any(slot.path[0] == "input" for slot in slots):
        raise Unreadable(
            f"it has no input column among {brief(columns, 200)}. Name one in suite.toml, as in "
            '[cases] input = "question", or let `harness init DIR --from FILE` propose one'
        )
    if unknown and not mapped:
        raise Unreadable(
            f"the column {brief(unknown[0], 60)} is no part of a case "
            f"({suggest(fold(unknown[0]), list(by_name))}). Call it meta.NAME to keep it, or "
            f"leave it out in suite.toml: [cases] ignore = {brief(unknown, 200)}"
        )
    for one, other in pairwise(sorted(slots, key=lambda slot: slot.path)):
        if other.path[: len(one.path)] == one.path:
            names = f"{brief(one.column, 60)} and {brief(other.column, 60)}"
            raise Unreadable(f"the columns {names} both give {'.'.join(one.path)}. Keep one")
    return slots


def _path(part: str, key: str | None, answer: Shape) -> tuple[str, ...]:
    if key is None:
        return (part,)
    steps = [key] if key in answer.fields else [step.strip() for step in key.split(".")]
    if not all(steps) or len(steps) >= NESTING:
        raise Unreadable(f"{brief(f'{part}.{key}', 60)} has an empty or too deeply nested key")
    if part == "expected":
        for index, step in enumerate(steps):
            alike = [field for field in answer.fields if fold(field) == fold(step)]
            steps[index] = alike[0] if len(alike) == 1 else step
            answer = answer.field(steps[index])
    return (part, *steps)
