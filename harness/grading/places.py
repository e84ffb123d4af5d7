"""The one walk through an answer that says which rule of [grading] holds where.

A field has its own rule or else that of what encloses it. What is ignored is never visited,
nor is a field that every answer leaves out or, as `absent` and `blank` allow, leaves empty.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from harness.grading.values import UNORDERED, is_void
from harness.suite.criteria import FieldRule, Grading

ABSENT: Any = ...  # stands for a field that one answer does not have

Steps = tuple[str | int, ...]  # the keys and list positions that lead to a place
_EXACT = {None: FieldRule(), "null": FieldRule(absent="null")}


class Place(NamedTuple):
    """One spot in one answer, or in two that are walked side by side."""

    steps: Steps
    field: str  # as [grading] names it: items.price
    rule: FieldRule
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


def walk(grading: Grading, *answers: Any, field: str = "") -> Iterator[Place]:
    """Every place, each before those within it. With `field`, the answers are values of that."""
    rule = rule_within(grading, grading, field) if field else grading
    return _walk(grading, (), field, rule, answers)


def walk_members(grading: Grading, of: Place, *members: Any) -> Iterator[Place]:
    """The same within members of a set, which are compared exactly but for their fields' rules."""
    return _walk(grading, (*of.steps, 0), of.field, _EXACT[of.rule.absent], members)


def inside(grading: Grading, place: Place) -> Iterator[Place]:
    """The fields of objects, or the items at the positions that all the lists have."""
    steps, field, rule, values, _ = place
    if isinstance(values[0], list):
        for index, items in enumerate(zip(*values, strict=False)):
            yield _place((*steps, index), field, rule, items)
        return
    for key in dict.fromkeys(chain(*values)):
        name = f"{field}.{key}" if field else key
        own = rule_within(grading, rule, name)
        items = tuple([value.get(key, ABSENT) for value in values])
        nulls, blank = bool(own.absent), grading.blank
        void = (nulls or blank) and all(is_void(item, name, nulls, blank) for item in items)
        if own.compare != "ignore" and not void:
            yield _place((*steps, key), name, own, items)


def rule_within(grading: Grading, around: FieldRule, field: str) -> FieldRule:
    rule = grading.fields.get(field, around)
    return rule.but(absent=around.absent) if around.absent and not rule.absent else rule


def _place(steps: Steps, field: str, rule: FieldRule, values: Sequence[Any]) -> Place:
    first, last = values[0], values[-1]
    objects = isinstance(first, dict) and isinstance(last, dict)
    lists = isinstance(first, list) and isinstance(last, list)
    in_step = lists and rule.compare not in UNORDERED and len(first) == len(last)
    return Place(steps, field, rule, values, not (objects or in_step))


def _walk(
    grading: Grading, steps: Steps, field: str, rule: FieldRule, values: Sequence[Any]
) -> Iterator[Place]:
    pending = [] if rule.compare == "ignore" else [_place(steps, field, rule, values)]
    while pending:
        yield (place := pending.pop())
        if not place.is_leaf:
            pending += reversed([*inside(grading, place)])
