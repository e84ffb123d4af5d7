"""Compare an answer with the expected one, field by field."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import fsum
from typing import Any

from harness.base.deadline import deadline
from harness.base.documents import as_text, brief
from harness.core.strict_json import Spelled as Spelled
from harness.core.values import fold
from harness.grading.places import Place, inside, walk, walk_members
from harness.grading.values import UNORDERED, exact_key, same_value, to_dates, to_number
from harness.suite.criteria import FieldRule, Grading
from harness.suite.model import Suite


def rules_of(suite: Suite) -> Grading:
    """The rules by which the suite's grading version compares answers."""
    grading = suite.config.grading
    if suite.grading_version > 1:
        return grading
    kept = {name: rule for name, rule in grading.fields.items() if not name.endswith("]")}
    return grading.but(fields=kept)


def differences(expected: Any, observed: Any, grading: Grading) -> list[Place]:
    """Every place where `observed` fails its rule. Empty means that it is right."""
    return [place for place in walk(grading, expected, observed) if _differs(place, grading)]


def credit(expected: Any, observed: Any, grading: Grading) -> float:
    """How much of `observed` is right, from 0 to 1. It is 1 only where there is no difference."""
    return next((_credit(whole, grading) for whole in walk(grading, expected, observed)), 1.0)


def canonical(value: Any, grading: Grading, field: str = "") -> str:
    """Text that is equal for values which the grader cannot tell apart, tolerances aside."""
    return _spelled(walk(grading, value, field=field), grading)


def graded_values(answer: Any, grading: Grading) -> Iterator[tuple[str, FieldRule, Any]]:
    """(field, rule, value) for an answer and all within it, but for what is ignored."""

    def visit(places: Iterable[Place]) -> Iterator[tuple[str, FieldRule, Any]]:
        for place in places:
            yield place.field, place.rule, place.values[0]
            for member in place.values[0] if place.is_unordered else ():
                yield from visit(walk_members(grading, place, member))

    return visit(walk(grading, answer))


def as_free_text(expected: Any, grading: Grading) -> Any:
    """Free text has no types, so there an expected 4 or true stands for its spelling."""
    if isinstance(expected, list) and grading.compare == "contains":
        return list(map(as_text, expected))
    return expected if grading.compare == "number" else as_text(expected)


def _differs(place: Place, grading: Grading) -> bool:
    expected, observed = place.values
    if place.is_unordered:
        right, of = _overlap(place, grading)
        return right < of
    if place.rule.compare == "regex":
        with deadline(f"The expected pattern {brief(expected, 60)}"):
            return place.is_leaf and not same_value(expected, observed, vars(place.rule))
    return place.is_leaf and not same_value(expected, observed, vars(place.rule))


def _overlap(place: Place, grading: Grading) -> tuple[int, int]:
    """The members of a list in any order that are right, and of how many."""
    compare, within = place.rule.compare, place.field and f"{place.field}."
    ruled = place.rule.absent or any(name.startswith(within) for name in grading.fields)
    plain = not (ruled and any(isinstance(member, dict | list) for member in place.values[0]))
    if plain and compare == "multiset":
        wanted, given = (Counter(map(exact_key, members)) for members in place.values)
        return (wanted & given).total(), (wanted | given).total()
    expected, observed = place.values
    if compare != "multiset":
        expected, observed = ({exact_key(m): m for m in members} for members in place.values)
        if plain:
            positions = {key: [n] for n, key in enumerate(observed)}
            return UNORDERED[compare]([positions.get(key, []) for key in expected], len(observed))
        expected, observed = expected.values(), observed.values()

    def same(*members: Any) -> bool:
        return not any(_differs(p, grading) for p in walk_members(grading, place, *members))

    fits = [[n for n, other in enumerate(observed) if same(one, other)] for one in expected]
    return UNORDERED[compare](fits, len(observed))


def _credit(place: Place, grading: Grading) -> float:
    """An object's fields count equally, and so do a list's items. A surplus one counts as wrong."""
    expected, observed = place.values
    right: float
    if place.is_unordered:
        right, of = _overlap(place, grading)
    elif not place.is_leaf or (isinstance(expected, list) and isinstance(observed, list)):
        parts = [_credit(part, grading) for part in inside(grading, place)]
        right = fsum(parts)
        of = len(parts) if isinstance(expected, dict) else max(len(expected), len(observed))
    elif place.rule.compare == "contains" and isinstance(expected, list) and expected:
        right, of = (
            sum(same_value([e], observed, vars(place.rule)) for e in expected),
            len(expected),
        )
    else:
        right, of = not _differs(place, grading), 1
    return right / of if of else 1.0


def _spelled(places: Iterable[Place], grading: Grading) -> str:
    spellings = []
    for place in places:
        (value,), rule = place.values, place.rule
        if place.is_unordered:
            members = [_spelled(walk_members(grading, place, m), grading) for m in value]
            value = sorted(members if rule.compare == "multiset" else set(members))
        elif not place.is_leaf:
            value = dict if isinstance(value, dict) else list
        elif isinstance(value, float) or rule.compare == "number":
            if (number := to_number(value, rule.decimal_mark)) is not None:
                value = number.numerator if number.denominator == 1 else number
        elif isinstance(value, str) and rule.compare in ("text", "contains"):
            value = fold(value)
        elif rule.compare == "date" and len(days := to_dates(value, rule.day_first)) == 1:
            value = days.pop()
        spellings.append(f"{place.steps!a}{value!a}")
    return "".join(sorted(spellings))
