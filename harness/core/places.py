"""The one walk through an answer that says which rule of [grading] holds where.

A field has its own rule or else that of what encloses it. What is ignored is never visited,
nor is a field that every answer leaves out or, as `absent` and `blank` allow, leaves empty.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Protocol, Self

from harness.core.short_answers import quiz_verdict
from harness.core.strict_json import JsonObject
from harness.core.texts import composed
from harness.core.values import UNORDERED, Rule, is_void, same_value

ABSENT: Any = ...  # stands for a field that one answer does not have

Steps = tuple[str | int, ...]  # the keys and list positions that lead to a place
Deadline = Callable[[str], AbstractContextManager[Any]]
_EXACT = {None: Rule(), "null": Rule(absent="null")}


class TextQuirks(Protocol):
    @property
    def compares_code_points(self) -> bool: ...
    @property
    def contains_within_words(self) -> bool: ...
    @property
    def no_turkish_case(self) -> bool: ...


@dataclass(frozen=True)
class Criteria(Rule):
    """What [grading] says of an answer: the rule for the whole, and rules for its fields."""

    fields: Mapping[str, Rule] = dataclasses.field(default_factory=dict)
    extract: str | None = None
    score_unfinished: bool = False
    partial_credit: bool = False
    calls: str | None = None
    blank: Sequence[str] = ()
    checks: Sequence[str] = ()  # those of rules.py
    score: Sequence[str] = ()
    # Entered around each use of a pattern, with words for which one it is.
    deadline: Deadline = nullcontext
    question: str = ""  # of the case in hand, whose words a short answer may repeat
    # Quirks of old grading versions.
    compares_code_points: bool = False
    contains_within_words: bool = False
    no_turkish_case: bool = False

    @property
    def left_to_code(self) -> bool:
        """Nothing is compared, and rules.py is handed the text whatever it is like."""
        return self.score_unfinished and self.compare == "ignore"

    @property
    def rules(self) -> list[Rule]:
        return [self, *self.fields.values()]

    def as_compared(self, value: Any) -> Any:
        return value if self.compares_code_points else composed(value)

    def same(self, want: Any, got: Any, rule: Rule) -> bool:
        if rule.compare == "short_answer" and isinstance(want, str) and isinstance(got, str):
            return quiz_verdict(want, got, self.question, rule.decimal_mark) == "right"
        within_words, turkish = self.contains_within_words, not self.no_turkish_case
        return same_value(want, got, rule, within_words=within_words, turkish=turkish)

    @classmethod
    def of(cls, grading: JsonObject, quirks: TextQuirks, deadline: Deadline = nullcontext) -> Self:
        """From [grading] as a snapshot stores it."""
        grading = grading if quirks.compares_code_points else composed(grading)
        unused = {"labels", "baseline", "as_written", "languages"}
        given = {key: grading[key] for key in grading.keys() - unused}
        given["fields"] = {name: Rule(**rule) for name, rule in grading.get("fields", {}).items()}
        return cls(
            **given,
            deadline=deadline,
            compares_code_points=quirks.compares_code_points,
            contains_within_words=quirks.contains_within_words,
            no_turkish_case=quirks.no_turkish_case,
        )


class Place(NamedTuple):
    """One spot in one answer, or in two that are walked side by side."""

    steps: Steps
    field: str  # as [grading] names it: items.price
    rule: Rule
    values: Sequence[Any]  # what each answer has here
    is_leaf: bool  # it is judged as a whole, and the walk does not enter it

    @property
    def path(self) -> str:
        """For people: items[2].price. Nothing is ever read back from it."""
        parts = (f"[{s}]" if isinstance(s, int) else "." + (s or '""') for s in self.steps)
        return "".join(parts).removeprefix(".")

    @property
    def is_unordered(self) -> bool:
        return self.rule.compare in UNORDERED and all(isinstance(v, list) for v in self.values)


def walk(criteria: Criteria, *answers: Any, field: str = "") -> Iterator[Place]:
    """Every place, each before those within it. With `field`, the answers are values of that."""
    field = criteria.as_compared(field)
    rule = rule_within(criteria, criteria, field) if field else criteria
    return _walk(criteria, (), field, rule, [criteria.as_compared(each) for each in answers])


def walk_members(criteria: Criteria, of: Place, *members: Any) -> Iterator[Place]:
    """The same within members of a set, which are compared exactly but for their fields' rules."""
    return _walk(criteria, (*of.steps, 0), of.field, _EXACT[of.rule.absent], members)


def inside(criteria: Criteria, place: Place) -> Iterator[Place]:
    """The fields of objects, or the items at the positions that all the lists have."""
    steps, field, rule, values, _ = place
    if isinstance(values[0], list):
        for index, items in enumerate(zip(*values, strict=False)):
            yield _place((*steps, index), field, rule, items)
        return
    for key in dict.fromkeys(chain(*values)):
        name = f"{field}.{key}" if field else key
        own = rule_within(criteria, rule, name)
        items = tuple([value.get(key, ABSENT) for value in values])
        nulls, blank = bool(own.absent), criteria.blank
        void = (nulls or blank) and all(is_void(item, name, nulls, blank) for item in items)
        if own.compare != "ignore" and not void:
            yield _place((*steps, key), name, own, items)


def rule_within(criteria: Criteria, around: Rule, field: str) -> Rule:
    rule = criteria.fields.get(field, around)
    return replace(rule, absent=around.absent) if around.absent and not rule.absent else rule


def _place(steps: Steps, field: str, rule: Rule, values: Sequence[Any]) -> Place:
    first, last = values[0], values[-1]
    objects = isinstance(first, dict) and isinstance(last, dict)
    lists = isinstance(first, list) and isinstance(last, list)
    in_step = lists and rule.compare not in UNORDERED and len(first) == len(last)
    return Place(steps, field, rule, values, not (objects or in_step))


def _walk(
    criteria: Criteria, steps: Steps, field: str, rule: Rule, values: Sequence[Any]
) -> Iterator[Place]:
    pending = [] if rule.compare == "ignore" else [_place(steps, field, rule, values)]
    while pending:
        yield (place := pending.pop())
        if not place.is_leaf:
            pending += reversed([*inside(criteria, place)])
