"""The one walk through an answer that says which rule of [grading] holds where.

A field has its own rule or else that of what encloses it. What is ignored is never visited.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from harness.suite.criteria import FieldRule, Grading

ABSENT: Any = ...  # stands for a field that one answer does not have

Steps = tuple[str | int, ...]  # the keys and list positions that lead to a place
_EXACT = FieldRule()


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
    def is_set(self) -> bool:
        return self.rule.compare == "set" and all(isinstance(v, list) for v in self.values)


def walk(grading: Grading, *answers: Any, field: str = "") -> Iterator[Place]:
    """Every place, each before those within it. With `field`, the answers are values of that."""
    rule = grading.fields.get(field, grading) if field else grading
    return _walk(grading.fields, (), field, rule, answers)


def walk_members(grading: Grading, of: Place, *members: Any) -> Iterator[Place]:
    """The same within members of a set, which are compared exactly but for their fields' rules."""
    return _walk(grading.fields, (*of.steps, 0), of.field, _EXACT, members)


def _walk(
    rules: dict[str, FieldRule], steps: Steps, field: str, rule: FieldRule, values: Sequence[Any]
) -> Iterator[Place]:
    if rule.compare == "ignore":
        return
    first, last = values[0], values[-1]
    objects = isinstance(first, dict) and isinstance(last, dict)
    lists = isinstance(first, list) and isinstance(last, list)
    in_step = lists and rule.compare != "set" and len(first) == len(last)
    yield Place(steps, field, rule, values, not (objects or in_step))
    if in_step:
        for index, items in enumerate(zip(*values, strict=True)):
            yield from _walk(rules, (*steps, index), field, rule, items)
    elif objects:
        for key in dict.fromkeys(chain(*values)):
            inner = f"{field}.{key}" if field else key
            items = tuple([value.get(key, ABSENT) for value in values])
            yield from _walk(rules, (*steps, key), inner, rules.get(inner, rule), items)
