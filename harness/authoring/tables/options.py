"""Find a table's choices, and how its answers name the right one.

Each reading is tried on some rows with the reader that the suite will use.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, get_args

from harness.authoring.exposure import spread
from harness.authoring.tables.infer import text_of
from harness.authoring.tables.names import is_called, plain, runs
from harness.authoring.tables.survey import Survey, listed
from harness.base.errors import BadInput
from harness.ingest.assemble import Seen, Wanted, assemble
from harness.ingest.choices import FLAGS, SPELLINGS
from harness.ingest.source import CaseSource, Spelling

_MOST = 0.8  # of the rows must name a choice; `check` lists the others
_TEXTS = ("text", "choices", "options", "content", "value", "option", "answer")
_MARKS = ("label", "labels", "key", "id", "letter")
_SCORES = ("labels", "scores", "correct", "is correct", "score", "label")


@dataclass(frozen=True)
class Options:
    columns: list[str]  # one of lists, or one for each choice
    named: bool  # as choices are, so that a mere number can be taken for a position among them
    marks: str | None = None
    scores: str | None = None  # a 0 or 1 for each choice
    separator: str | None = None
    spelling: str | None = None
    cases: Sequence[dict[str, Any] | None] = ()  # of the rows that were tried

    @property
    def names(self) -> list[str]:
        return [*self.columns, *filter(None, [self.marks])]

    @property
    def by_position(self) -> bool:
        return self.spelling in ("index", "number")

    def keys(self) -> dict[str, Any]:
        """Those of [cases]."""
        keys = {
            "choices": self.columns if len(self.columns) > 1 else self.columns[0],
            "choice_marks": self.marks if self.spelling == "mark" else None,
            "separator": self.separator,
            "expected_as": self.spelling,
        }
        return {key: value for key, value in keys.items() if value}


def offered(table: Survey, free: list[str]) -> list[Options]:
    """All that could be choices among the `free` names."""
    columns = [name for name in table.columns if name in free]
    found = [Options(run, named) for named, run in runs(columns)]
    for name in free:
        taken = (at for options in found for at in _roots(table, options))
        lineage = table.lineage(name)
        if any(map(table.holds_messages, lineage)) or set(taken) & set(lineage):
            continue
        options = options_in(table, name, named=is_called("choices", table.key(name)))
        if options.named or all(map(_is_listing, table.present(options.columns[0]) or [None])):
            found.append(options)
    return found


def options_in(table: Survey, name: str, *, named: bool = True) -> Options:
    """The choices in one column, which may keep their texts, marks and scores apart."""
    within = {plain(table.key(child)): child for child in table.children(name)}
    lists = {k: c for k, c in within.items() if all(isinstance(v, list) for v in table.present(c))}
    if texts := next((lists[key] for key in _TEXTS if key in lists), None):
        scores = next(
            (lists[k] for k in _SCORES if k in lists and _are_flags(table, lists[k])), None
        )
        marks = next((lists[key] for key in _MARKS if lists.get(key, scores) != scores), None)
        return Options([texts], named, marks, scores)
    scored = table.is_object(name) and _are_flags(table, name)
    return Options([name], named, scores=name if scored else None)


def answered_by(table: Survey, options: Options, expected: str, told: str | None) -> Options | None:
    """`options` as `expected` names them, if it does. `told` is a spelling that the user gave."""
    separators: list[str | None] = [None]  # each cell's own, which only a mixed file needs
    if len(options.columns) == 1 and table.is_scalar(options.columns[0]):
        cells = "".join(map(text_of, table.present(options.columns[0])))
        separators[:0] = [mark for mark in "\n|;" if mark in cells] or [","]
    readings = [
        _tried(table, replace(options, separator=separator, spelling=spelling), expected)
        for separator, spelling in product(separators, [told] if told else get_args(Spelling))
        if (spelling == "flags" or options.scores != expected)
    ]
    best = max(map(_count, readings), default=0)
    if best < _MOST * len(table.sample(expected)):
        return None
    first, *others = (reading for reading in readings if _count(reading) == best)
    if marked := next((r for r in (first, *others) if r.spelling == "mark"), None):
        return marked
    rivals = [r for r in others if r.separator == first.separator and r.cases != first.cases]
    if rivals and options.named:  # of others, the user is first asked whether they are choices
        ways = " or ".join(SPELLINGS[str(reading.spelling)] for reading in (first, *rivals))
        arguments = " or ".join(
            f"`expected_as={reading.spelling!r}`" for reading in (first, *rivals)
        )
        raise BadInput(
            f"{table.path}: {listed([expected])} could be {ways}. Say which: {arguments}"
        )
    return first


def cases_under(
    table: Survey, options: Options, expected: str, rows: Sequence[dict[str, Any]]
) -> list[dict[str, Any] | None]:
    """The choices and the index of the right one in each row; None where it names none."""
    names = [*options.names, expected]
    cases = options.keys() | {"input": expected, "expected": expected}
    cases |= {"json_columns": table.json_columns(names), "date_format": "%Y-%m-%d"}
    source = CaseSource.parse(cases, str(table.path))
    columns = sorted({table.lineage(name)[-1] for name in names})
    records = (("", {column: row.get(column) for column in columns}) for row in rows)
    read = [case for _, case in assemble(records, source, Wanted(), Seen())]
    read += [None] * (len(rows) - len(read))
    return [case if _is_answered(case) else None for case in read]


def _tried(table: Survey, options: Options, expected: str) -> Options:
    return replace(options, cases=cases_under(table, options, expected, spread(table.rows)))


def _is_answered(case: Any) -> bool:
    return isinstance(case, dict) and len(case.get("choices", ())) > 1 and "expected" in case


def _count(options: Options) -> int:
    return sum(case is not None for case in options.cases)


def _roots(table: Survey, options: Options) -> Iterator[str]:
    for name in options.columns:
        is_their_text = name in table.parents and plain(table.key(name)) in _TEXTS
        yield table.parents[name] if is_their_text and table.is_list(name) else name


def _is_listing(value: Any) -> bool:
    several = isinstance(value, list) and len(value) > 1
    return several and not any(isinstance(item, dict | list) for item in value)


def _are_flags(table: Survey, name: str) -> bool:
    lists = (v.values() if isinstance(v, dict) else v for v in table.present(name))
    return all(str(flag).lower() in FLAGS for items in lists for flag in items)
