"""Find a table's choices, and how its answers name the right one.

Each reading is tried on some rows with the reader that the suite will use.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from harness.authoring.exposure import spread
from harness.authoring.tables.column import TableColumn, json_columns, listed, text_of
from harness.authoring.tables.names import plain, runs
from harness.authoring.tables.survey import Survey
from harness.base.errors import BadInput
from harness.ingest.assemble import Seen, Wanted, assemble
from harness.ingest.choices import FLAGS, SPELLINGS
from harness.ingest.source import CaseSource

_MOST = 0.8  # of the rows must name a choice; `check` lists the others
_TEXTS = ("text", "choices", "options", "content", "value", "option", "answer")
_MARKS = ("label", "labels", "key", "id", "letter")
_SCORES = ("labels", "scores", "correct", "is correct", "score", "label")


@dataclass(frozen=True)
class Options:
    columns: list[TableColumn]  # one of lists, or one for each choice
    named: bool  # as choices are, so that a mere number can be taken for a position among them
    marks: TableColumn | None = None
    scores: TableColumn | None = None  # a 0 or 1 for each choice
    separator: str | None = None
    spelling: str | None = None
    cases: Sequence[dict[str, Any] | None] = ()  # of the rows that were tried

    @property
    def used(self) -> list[TableColumn]:
        return [*self.columns, *filter(None, [self.marks])]

    def keys(self) -> dict[str, Any]:
        """Those of [cases]."""
        names = [column.name for column in self.columns]
        keys = {
            "choices": names if len(names) > 1 else names[0],
            "choice_marks": self.marks.name if self.marks and self.spelling == "mark" else None,
            "separator": self.separator,
            "expected_as": self.spelling,
        }
        return {key: value for key, value in keys.items() if value}

    def tried(self, expected: TableColumn, rows: Sequence[dict[str, Any]]) -> "Options":
        """With the choices and the index of the right one in each row; None where it names none."""
        used = [*self.used, expected]
        keys = self.keys() | {"input": expected.name, "expected": expected.name}
        keys |= {"json_columns": json_columns(used), "date_format": "%Y-%m-%d"}
        names = sorted({column.lineage[-1].name for column in used})
        records = (("", {name: row.get(name) for name in names}) for row in rows)
        read = assemble(records, CaseSource.parse(keys, "[cases]"), Wanted(), Seen())
        cases = [case if _is_answered(case) else None for _, case in read]
        return replace(self, cases=cases + [None] * (len(rows) - len(cases)))


def offered(free: list[TableColumn]) -> list[Options]:
    """All that could be choices among the `free` columns."""
    whole = {column.name: column for column in free if not column.around}
    found = [Options([whole[name] for name in run], named) for named, run in runs(whole)]
    for column in free:
        taken = (_root(each) for options in found for each in options.columns)
        if any(map(TableColumn.holds_messages, column.lineage)) or column.is_in(*taken):
            continue
        options = options_in(column, column.is_called("choices"))
        if options.named or all(map(_is_listing, options.columns[0].present or [None])):
            found.append(options)
    return found


def options_in(column: TableColumn, named: bool) -> Options:
    """The choices in one column, which may keep their texts, marks and scores apart."""
    within = {plain(child.key): child for child in column.children}
    lists = {key: child for key, child in within.items() if child.holds_only(list)}
    if texts := next((lists[key] for key in _TEXTS if key in lists), None):
        scores = next((lists[k] for k in _SCORES if k in lists and _are_flags(lists[k])), None)
        marks = next((lists[key] for key in _MARKS if lists.get(key, scores) != scores), None)
        return Options([texts], named, marks, scores)
    scored = column.holds_only(dict) and _are_flags(column)
    return Options([column], named, scores=column if scored else None)


def answered_by(
    table: Survey, options: Options, expected: TableColumn, told: str | None
) -> Options | None:
    """`options` as `expected` names them, if it does. `told` is a spelling that the user gave."""
    separators: list[str | None] = [None]  # each cell's own, which only a mixed file needs
    if len(options.columns) == 1 and not options.columns[0].holds(dict | list):
        cells = "".join(map(text_of, options.columns[0].present))
        separators[:0] = [mark for mark in "\n|;" if mark in cells] or [","]
    rows = spread(table.rows)
    readings = [
        replace(options, separator=separator, spelling=spelling).tried(expected, rows)
        for separator, spelling in product(separators, [told] if told else SPELLINGS)
        if (spelling == "flags" or options.scores != expected)
    ]
    fewest = min((reading.cases.count(None) for reading in readings), default=len(rows))
    if len(rows) - fewest < _MOST * len(rows):
        return None
    first, *others = (reading for reading in readings if reading.cases.count(None) == fewest)
    if marked := next((r for r in (first, *others) if r.spelling == "mark"), None):
        return marked
    rivals = [r for r in others if r.separator == first.separator and r.cases != first.cases]
    if rivals and options.named:  # of others, the user is first asked whether they are choices
        spellings = [str(reading.spelling) for reading in (first, *rivals)]
        ways = " or ".join(SPELLINGS[spelling] for spelling in spellings)
        arguments = " or ".join(f"`expected_as={spelling!r}`" for spelling in spellings)
        raise BadInput(f"{table.path}: {listed(expected)} could be {ways}. Say which: {arguments}")
    return first


def _is_answered(case: Any) -> bool:
    return isinstance(case, dict) and len(case.get("choices", ())) > 1 and "expected" in case


def _root(column: TableColumn) -> TableColumn:
    is_their_text = column.around and plain(column.key) in _TEXTS and column.holds(list)
    return column.around[0] if is_their_text else column


def _is_listing(value: Any) -> bool:
    several = isinstance(value, list) and len(value) > 1
    return several and not any(isinstance(item, dict | list) for item in value)


def _are_flags(column: TableColumn) -> bool:
    lists = (value.values() if isinstance(value, dict) else value for value in column.present)
    return all(str(flag).lower() in FLAGS for items in lists for flag in items)
