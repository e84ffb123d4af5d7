"""Put a record's values where they belong in a case, typed as the schema says."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from harness.documents import JsonError, brief, check_value
from harness.errors import Finding
from harness.suite.config import SuiteConfig
from harness.suite.deadline import deadline
from harness.suite.readers import cells
from harness.suite.readers.cells import TEXT, UNTYPED, Cell, Plain, Retyped, Unreadable, is_empty
from harness.suite.readers.columns import Slot, find_column, folded, mappings, slots_for
from harness.suite.shape import Shape

_LEFT_OUT: Any = ...
_TOTALS = ("total", "totals", "sum")
_NUMBER = Shape({"type": "number"})


@dataclass
class Seen:
    """What reading a file showed beside its cases."""

    blank: set[str] = field(default_factory=set)  # optional fields that a blank cell gave a value
    unused: set[str] = field(default_factory=set)  # columns that are neither read nor ignored


def assemble(
    records: Iterable[tuple[str, Any]], config: SuiteConfig, schema: dict[str, Any] | None, seen: Seen
) -> Iterator[tuple[str, Any]]:
    """(place, case) for each record; for a faulty one, a Finding instead of the case."""
    builder, source = _Builder(config, schema, seen), config.cases
    layouts: dict[tuple[str, ...], list[Slot]] = {}
    unseen = {*(column for _, _, column in mappings(source)), *source.json_columns}
    numbered = None
    for number, (place, record) in enumerate(records, 1):
        if isinstance(record, Finding):
            yield place, record
            continue
        try:
            if not isinstance(record, dict):
                raise Unreadable("a case should be an object, with keys such as input and expected")
            columns = tuple(record)
            if columns not in layouts:
                unseen = {name for name in unseen if not find_column(name, columns)}
                layouts[columns] = []  # if the columns are faulty, saying so once is enough
                layouts[columns] = slots_for(columns, source, builder.answer)
                used = {*map(folded, source.ignore), *(folded(s.column) for s in layouts[columns])}
                seen.unused.update(name for name in columns if folded(name) not in used)
            if layouts[columns]:
                case = builder.case(record, layouts[columns])
                numbered = "id" not in case if numbered is None else numbered
                yield place, {"id": str(number)} | case if numbered else case
        except (Unreadable, JsonError) as error:
            yield place, Finding(place, str(error))
    if numbered is not None:
        for name in sorted(unseen):
            yield "suite.toml", Finding("suite.toml [cases]", f"no case has the column '{name}'")


class _Builder:
    def __init__(self, config: SuiteConfig, schema: dict[str, Any] | None, seen: Seen) -> None:
        self._seen = seen
        self.answer = Shape(schema)
        self._free_text = schema is None
        self._source = config.cases
        self._grading = config.grading
        self._cells = cells.CellReader(config.cases)
        self._json_columns = set(map(folded, config.cases.json_columns))

    def case(self, record: dict[str, Any], slots: list[Slot]) -> dict[str, Any]:
        case: dict[str, Any] = {}
        for slot in slots:
            try:
                value = self._value(record, slot)
            except Unreadable as error:
                raise Unreadable(f"column {brief(slot.column, 60)}: {error}") from None
            if value is not _LEFT_OUT:
                parent = case
                for key in slot.path[:-1]:
                    parent = parent.setdefault(key, {})
                parent[slot.path[-1]] = value
        inputs = given.values() if isinstance(given := case.get("input"), dict) else [given]
        if all(i == "" for i in inputs) and folded(str(case.get("id"))) in _TOTALS:
            raise Unreadable("this is a row of totals, not a case. Delete it")
        check_value(case)
        return case

    def _value(self, record: dict[str, Any], slot: Slot) -> Any:
        value, (part, *keys) = record[slot.column], slot.path
        if self._json_columns and folded(slot.column) in self._json_columns:
            value = self._cells.read(value, TEXT)
            if isinstance(value, str):
                value = cells.json_in_cell(value) if value.strip() else Cell()
        for step in slot.within:
            value = _member(value, step)
        if part == "expected":
            return self._expected(value, keys)
        if part == "input":
            return self._cells.read(value, UNTYPED if keys else _text_if_scalar(value))
        if part == "meta":
            absent = is_empty(value) or (value is None and not keys)
            return _LEFT_OUT if absent else self._cells.read(value, UNTYPED)
        if value is None or (isinstance(value, Plain) and value in ("null", "~")):
            value = ""
        text = self._cells.read(value, TEXT)
        if isinstance(value, Cell) and part != "rationale":
            text = text.strip()  # a name, where a stray space would split a pair or a family
        if text == "" and part == "id":
            raise Unreadable("the id is empty")
        return _LEFT_OUT if text == "" else str(text) if type(text) is int else text

    def _expected(self, value: Any, keys: list[str]) -> Any:
        if self._source.expected_pattern:
            value = _last_match(self._source.expected_pattern, self._cells.read(value, TEXT))
        if self._free_text and not keys:
            if isinstance(value, Retyped) and self._grading.compare == "number":
                number = self._cells.read(value, _NUMBER)
                return format(number, ".15g").replace(".", self._grading.decimal_mark)
            return self._cells.read(value, _text_if_scalar(value))
        shape, required = self.answer, True
        for key in keys:
            shape, required = shape.field(key), shape.requires(key)
        if is_empty(value) and keys:
            rule = self._grading.fields.get(".".join(keys))
            can_be_empty = not shape.types or not shape.types.isdisjoint({"null", "array"})
            can_be_empty |= "string" in shape.types and not (shape.choices or shape.is_date)
            if (rule and rule.compare == "ignore") or not (required or can_be_empty):
                return _LEFT_OUT
            if not required:
                self._seen.blank.add(".".join(keys))
        return self._cells.read(value, shape)


def _text_if_scalar(value: Any) -> Shape:
    return TEXT if isinstance(value, Cell) else UNTYPED


def _member(value: Any, step: str) -> Any:
    if isinstance(value, dict) and step in value:
        return value[step]
    if isinstance(value, list) and re.fullmatch("[0-9]{1,9}", step) and int(step) < len(value):
        return value[int(step)]
    raise Unreadable(f"it has no '{step}' in it")


def _last_match(pattern: str, text: Any) -> Cell:
    with deadline("[cases] expected_pattern"):
        matches = [m for m in re.finditer(pattern, text) if m[0]] if isinstance(text, str) else []
    if not matches:
        raise Unreadable(f"expected_pattern matches nothing in {brief(text, 60)}")
    return Cell((matches[-1].group(1) or "").strip())
