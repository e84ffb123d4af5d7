"""Put a record's values where they belong in a case, typed as the schema says."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from harness.base.deadline import deadline
from harness.base.errors import Finding
from harness.core.strict_json import JsonError, as_text, brief, check_value, dumps
from harness.core.values import fold
from harness.ingest import assertions, cells, messages
from harness.ingest.cells import TEXT, UNTYPED, CellText, Plain, Retyped, Unreadable, is_empty
from harness.ingest.choices import Choices, items_in, without_letters
from harness.ingest.columns import LISTS, Slot, find_column, mappings, slots_for
from harness.ingest.source import CaseSource, Located
from harness.ingest.totals import names_totals
from harness.schema.shape import Shape

_Parts = dict[str, list[Slot]]
_Items = list[tuple[Slot, Any]]  # the accepted answers, each with where it is from

_LEFT_OUT: Any = ...
_NUMBER = Shape({"type": "number"})


@dataclass(frozen=True)
class Wanted:
    """The form that the cases are to have, where a row could be read in more than one."""

    schema: dict[str, Any] | None = None  # of the answer. Without one, the answer is text
    needs_choices: bool = False  # they are scored, and not shown with letters
    conversation: bool = False  # an input is a list of messages
    compare: str = "exact"  # this and the next are of an answer that is text
    decimal_mark: str = "."
    ignored: frozenset[str] = frozenset()  # the fields that are not compared
    keeps_blanks: bool = False  # those around an answer's cell
    labels_as_typed: bool = False  # and not as the schema spells them


@dataclass
class Seen:
    """What reading a file showed beside its cases."""

    blank: set[str] = field(default_factory=set)  # optional fields that a blank cell gave a value
    unused: set[str] = field(default_factory=set)  # columns that are neither read nor ignored
    decimal_mark: str | None = None


def assemble(records: Located, source: CaseSource, wanted: Wanted, seen: Seen) -> Located:
    """(place, case) for each record; for a faulty one, a Finding instead of the case."""
    builder = _Builder(source, wanted, seen)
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
                layouts[columns] = slots_for(columns, source, builder.answer, wanted.needs_choices)
                used = {*map(fold, source.ignore), *(fold(s.column) for s in layouts[columns])}
                seen.unused.update(name for name in columns if fold(name) not in used)
            if layouts[columns]:
                case = builder.case(record, layouts[columns])
                numbered = "id" not in case if numbered is None else numbered
                yield place, {"id": str(number)} | case if numbered else case
        except (Unreadable, JsonError) as error:
            yield place, Finding(place, str(error))
    seen.decimal_mark = next(iter(builder.cells.marks), None)
    if numbered is not None:
        for name in sorted(unseen):
            yield "suite.toml", Finding("suite.toml [cases]", f"no case has the column '{name}'")


class _Builder:
    def __init__(self, source: CaseSource, wanted: Wanted, seen: Seen) -> None:
        self._source, self._wanted, self._seen = source, wanted, seen
        self.answer = Shape(wanted.schema)
        self.cells = cells.CellReader(source.decimal_mark, source.date_format)
        self._json_columns = set(map(fold, source.json_columns))
        self._system = messages.SystemMessages(source.system)
        self._of_expected = [name for part, _, name in mappings(source) if part == "expected"]

    def case(self, record: dict[str, Any], slots: list[Slot]) -> dict[str, Any]:
        case: dict[str, Any] = {}
        parts: _Parts = defaultdict(list)
        for slot in slots:
            parts[slot.path[0]].append(slot)
        answers, lists = parts["expected"], parts["accept"]
        choices = self._choices(record, parts["choices"], parts["choice_marks"])
        others: _Items = []
        for slot in lists:
            with _in_column(slot):
                others += [(slot, item) for item in self._items(self._found(record, slot))]
        if self._source.expected_as == "assertion" and answers and not choices:
            case["expected"] = self._asserted(record, answers)
            slots = [slot for slot in slots if slot not in answers]
        for slot in slots:
            if slot.path[0] in (*LISTS, "choice_marks") or (choices and slot in answers):
                continue
            with _in_column(slot):
                if slot in answers:
                    value = self._expected(self._answer(record, slot, lists), slot.path[1:])
                else:
                    value = self._value(self._found(record, slot), slot)
                if self._wanted.conversation and slot.path == ("input",):
                    value = self._sent(value, answered=slot.shares_with(answers))
            if value is not _LEFT_OUT:
                parent = case
                for key in slot.path[:-1]:
                    parent = parent.setdefault(key, {})
                parent[slot.path[-1]] = value
        if choices:
            scored = self._wanted.needs_choices
            case["choices"] = choices.texts if scored else without_letters(choices.texts)
            right = self._chosen(record, parts, others, choices) if answers else []
            if right:
                case["expected"] = right.pop(0)
        else:
            right = [self._accepted(*other, case.get("expected")) for other in others]
        distinct = {dumps(answer): answer for answer in right}
        distinct.pop(dumps(case.get("expected")), None)
        if distinct:
            case["accept"] = list(distinct.values())
        inputs = given.values() if isinstance(given := case.get("input"), dict) else [given]
        if all(i == "" for i in inputs) and names_totals(case.get("id")):
            raise Unreadable("this is a row of totals, not a case. Delete it")
        check_value(case)
        return case

    def _found(self, record: dict[str, Any], slot: Slot) -> Any:
        value = record[slot.column]
        if self._json_columns and fold(slot.column) in self._json_columns:
            value = self.cells.read(value, TEXT)
            if isinstance(value, str):
                value = cells.json_in_cell(value) if value.strip() else CellText()
        for step in slot.within:
            value = _member(value, step)
        return value

    def _value(self, value: Any, slot: Slot) -> Any:
        part, *keys = slot.path
        if part == "input":
            return self.cells.read(value, UNTYPED if keys else _text_if_scalar(value))
        if part == "meta":
            absent = is_empty(value) or (value is None and not keys)
            return _LEFT_OUT if absent else self.cells.read(value, UNTYPED)
        if value is None or (isinstance(value, Plain) and value in ("null", "~")):
            value = ""
        text = self.cells.read(value, TEXT)
        if isinstance(value, CellText) and part != "rationale":
            text = text.strip()  # a name, where a stray space would split a pair or a family
        if text == "" and part == "id":
            raise Unreadable("the id is empty")
        return _LEFT_OUT if text == "" else str(text) if type(text) is int else text

    def _sent(self, value: Any, *, answered: bool) -> Any:
        """Where messages are also the column of `expected`, the last one is that."""
        said = _as_messages(value)
        return self._system.removed_from(said[:-1] if answered else said) if said else value

    def _items(self, value: Any, *, several: bool = False) -> list[Any]:
        """A list, a cell that holds one, or a single item."""
        separator = self._source.separator
        if isinstance(value, Plain) and value in ("null", "~"):
            return []
        is_cell = isinstance(value, CellText) and not isinstance(value, Plain)
        if is_cell or (isinstance(value, str) and (separator or several)):
            return items_in(value, separator, several=several)
        return value if isinstance(value, list) else [] if value in (None, "") else [value]

    def _texts(self, values: Iterable[Any]) -> list[str]:
        texts = [self.cells.read(value, TEXT) for value in values]
        for text in texts:
            if isinstance(text, dict | list):
                raise Unreadable(
                    f"a choice should be text, and one is {brief(text, 60)}. Name the key that "
                    'holds the text in suite.toml, as in [cases] choices = "choices.text"'
                )
        return ["" if text is None else as_text(text) for text in texts]

    def _choices(
        self, record: dict[str, Any], slots: list[Slot], marked: list[Slot]
    ) -> Choices | None:
        texts: list[str] = []
        marks: list[str] = []
        for slot in slots:
            with _in_column(slot):
                value = self._found(record, slot)
                if len(slot.path) > 1:
                    texts += [""] * (int(slot.path[1]) - len(texts)) + self._texts([value])
                    continue
                items = self._items(value, several=True)
                if len(items) == 1 and isinstance(items[0], dict):
                    [keyed] = items
                    scored = self._source.expected_as == "flags"
                    marks, items = ([], [*keyed]) if scored else ([*keyed], [*keyed.values()])
                texts = self._texts(items)
        while (marks or isinstance(self._source.choices, list)) and texts and not texts[-1].strip():
            texts.pop()
        del marks[len(texts) :]
        for slot in marked:
            with _in_column(slot):
                marks = self._texts(self._items(self._found(record, slot), several=True))
                if len(marks) != len(texts):
                    raise Unreadable(f"it has {len(marks)} marks for {len(texts)} choices")
        if not texts and self._source.choices and self._source.expected_as:
            raise Unreadable("it has no choices. Fill them in, or delete the row if it is no case")
        return Choices(texts, marks) if texts else None

    def _answer(self, record: dict[str, Any], slot: Slot, lists: list[Slot]) -> Any:
        """Where `accept` has the same column, the answer is the first of its list."""
        if not slot.shares_with(lists):
            return self._matched(self._found(record, slot))
        same = (at for at in lists if at.column == slot.column)
        if not (listed := [item for at in same for item in self._items(self._found(record, at))]):
            raise Unreadable("it lists no answer")
        return self._matched(listed[0])

    def _matched(self, value: Any) -> Any:
        pattern = self._source.expected_pattern
        from_reply = self._wanted.conversation and self._source.input in self._of_expected
        if from_reply and (said := _as_messages(self.cells.read(value, TEXT))):
            value = CellText(messages.final_reply(said))
        if self._source.expected_as == "assertion":
            return self._as_asserted([value])
        return _last_match(pattern, self.cells.read(value, TEXT)) if pattern else value

    def _asserted(self, record: dict[str, Any], slots: list[Slot]) -> str:
        with _in_column(slots[0]):
            return self._as_asserted([self._found(record, slot) for slot in slots])

    def _as_asserted(self, values: list[Any]) -> str:
        texts = [self.cells.read(value, TEXT) for value in values]
        return assertions.expected_of(texts, as_pattern=self._wanted.compare == "regex")

    def _chosen(
        self, record: dict[str, Any], parts: _Parts, others: _Items, choices: Choices
    ) -> list[int]:
        """The index of the expected choice, and then those of the accepted ones."""
        [slot, *more] = parts["expected"]
        if more:
            raise Unreadable("with choices, the expected answer is one column, and it has several")
        with _in_column(slot):
            indexes = self._indexes(self._answer(record, slot, parts["accept"]), choices)
        for slot, item in others:
            with _in_column(slot):
                indexes += self._indexes(self._other(slot, item), choices)
        return indexes

    def _indexes(self, value: Any, choices: Choices) -> list[int]:
        spelling = self._source.expected_as
        if spelling == "assertion":
            raise Unreadable("an assertion names no choice. Remove `choices` from [cases]")
        if spelling == "flags":
            value = self._items(value, several=True)
            value = list(value[0].values()) if value and isinstance(value[0], dict) else value
        elif isinstance(value, dict) and len(value) == 1:
            [value] = value.values()
        as_defined = type(value) is str and not (spelling or self._source.expected)
        if as_defined and value in choices.texts:
            spelling = "text"  # as a case is defined; only a cell or a foreign column is in doubt
        return choices.named_by(self.cells.read(value, TEXT), spelling)

    def _other(self, slot: Slot, item: Any) -> Any:
        """`expected_pattern` is for the column of the expected answer."""
        shared = any(find_column(name, (slot.column,)) for name in self._of_expected)
        return self._matched(item) if shared else item

    def _accepted(self, slot: Slot, item: Any, expected: Any) -> Any:
        """Another answer in the form of `expected`, which may be an object of one field."""
        keys: list[str] = []
        while isinstance(expected, dict) and len(expected) == 1:
            [(key, expected)] = expected.items()
            if isinstance(item, dict) and key in item:
                break
            keys.append(key)
        with _in_column(slot):
            value = self._expected(self._other(slot, item), tuple(keys))
            if value is _LEFT_OUT:
                raise Unreadable("one of its answers is empty")
        for key in reversed(keys):
            value = {key: value}
        return value

    def _expected(self, value: Any, keys: tuple[str, ...]) -> Any:
        if isinstance(value, CellText) and not self._wanted.keeps_blanks:
            value = type(value)(value.strip())
        if self._wanted.schema is None and not keys:
            if isinstance(value, Retyped) and self._wanted.compare == "number":
                number = self.cells.read(value, _NUMBER)
                return format(number, ".15g").replace(".", self._wanted.decimal_mark)
            return self.cells.read(value, _text_if_scalar(value))
        shape, required, optional = self.answer, True, False
        for key in keys:
            optional |= not shape.requires(key)  # itself, or an object around it
            shape, required = shape.field(key), shape.requires(key)
        if is_empty(value) and keys:
            can_be_empty = not shape.types or not shape.types.isdisjoint({"null", "array"})
            can_be_empty |= "string" in shape.types and not (shape.choices or shape.is_date)
            if ".".join(keys) in self._wanted.ignored or not (required or can_be_empty):
                return _LEFT_OUT
            if optional:
                self._seen.blank.add(".".join(keys))
        value = self.cells.read(value, shape)
        return value if self._wanted.labels_as_typed else cells.as_labelled(value, shape)


@contextmanager
def _in_column(slot: Slot) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise Unreadable(f"column {brief(slot.column, 60)}: {error}") from None


def _as_messages(value: Any) -> messages.Messages | None:
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(Unreadable):
            value = cells.json_in_cell(value)
    return list(map(messages.standard, value)) if messages.is_messages(value) else None


def _text_if_scalar(value: Any) -> Shape:
    return TEXT if isinstance(value, CellText) else UNTYPED


def _member(value: Any, step: str) -> Any:
    if isinstance(value, dict) and step in value:
        return value[step]
    if isinstance(value, list) and re.fullmatch("[0-9]{1,9}", step) and int(step) < len(value):
        return value[int(step)]
    if value and isinstance(value, list) and all(isinstance(v, dict) and step in v for v in value):
        return [item[step] for item in value]
    raise Unreadable(f"it has no '{step}' in it")


def _last_match(pattern: str, text: Any) -> CellText:
    with deadline("[cases] expected_pattern"):
        matches = [m for m in re.finditer(pattern, text) if m[0]] if isinstance(text, str) else []
    if not matches:
        raise Unreadable(f"expected_pattern matches nothing in {brief(text, 60)}")
    return CellText(next(filter(None, matches[-1].groups()), "").strip())
