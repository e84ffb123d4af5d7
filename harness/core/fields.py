"""Compare an answer with the expected one, field by field."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import fsum
from typing import Any

from harness.core.formulas import read_formula
from harness.core.places import Criteria, Place, inside, walk, walk_members
from harness.core.strict_json import as_text, brief
from harness.core.values import (
    UNORDERED,
    Rule,
    as_formula,
    exact_key,
    fold,
    fold_any_i,
    to_dates,
    to_number,
)


def differences(expected: Any, observed: Any, criteria: Criteria) -> list[Place]:
    """Every place where `observed` fails its rule. Empty means that it is right."""
    return [place for place in walk(criteria, expected, observed) if _differs(place, criteria)]


def credit(expected: Any, observed: Any, criteria: Criteria) -> float:
    """How much of `observed` is right, from 0 to 1. It is 1 only where there is no difference."""
    return next((_credit(whole, criteria) for whole in walk(criteria, expected, observed)), 1.0)


def canonical(value: Any, criteria: Criteria, field: str = "") -> str:
    """Text that is equal for values which the grader cannot tell apart, tolerances aside."""
    return _spelled(walk(criteria, value, field=field), criteria)


def graded_values(answer: Any, criteria: Criteria) -> Iterator[tuple[str, Rule, Any]]:
    """(field, rule, value) for an answer and all within it, but for what is ignored."""

    def visit(places: Iterable[Place]) -> Iterator[tuple[str, Rule, Any]]:
        for place in places:
            yield place.field, place.rule, place.values[0]
            for member in place.values[0] if place.is_unordered else ():
                yield from visit(walk_members(criteria, place, member))

    return visit(walk(criteria, answer))


def as_free_text(expected: Any, criteria: Criteria) -> Any:
    """Free text has no types, so there an expected 4 or true stands for its spelling."""
    if isinstance(expected, list) and criteria.compare == "contains":
        return list(map(as_text, expected))
    return expected if criteria.compare == "number" else as_text(expected)


def _differs(place: Place, criteria: Criteria) -> bool:
    expected, observed = place.values
    if place.is_unordered:
        right, of = _overlap(place, criteria)
        return right < of
    if place.rule.compare == "regex":
        with criteria.deadline(f"The expected pattern {brief(expected, 60)}"):
            return place.is_leaf and not criteria.same(expected, observed, place.rule)
    return place.is_leaf and not criteria.same(expected, observed, place.rule)


def _overlap(place: Place, criteria: Criteria) -> tuple[int, int]:
    """The members of a list in any order that are right, and of how many."""
    compare, within = place.rule.compare, place.field and f"{place.field}."
    ruled = place.rule.absent or any(name.startswith(within) for name in criteria.fields)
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
        return not any(_differs(p, criteria) for p in walk_members(criteria, place, *members))

    fits = [[n for n, other in enumerate(observed) if same(one, other)] for one in expected]
    return UNORDERED[compare](fits, len(observed))


def _credit(place: Place, criteria: Criteria) -> float:
    """An object's fields count equally, and so do a list's items. A surplus one counts as wrong."""
    expected, observed = place.values
    right: float
    if place.is_unordered:
        right, of = _overlap(place, criteria)
    elif not place.is_leaf or (isinstance(expected, list) and isinstance(observed, list)):
        parts = [_credit(part, criteria) for part in inside(criteria, place)]
        right = fsum(parts)
        of = len(parts) if isinstance(expected, dict) else max(len(expected), len(observed))
    elif place.rule.compare == "contains" and isinstance(expected, list) and expected:
        right = sum(criteria.same([part], observed, place.rule) for part in expected)
        of = len(expected)
    else:
        right, of = not _differs(place, criteria), 1
    return right / of if of else 1.0


def _spelled(places: Iterable[Place], criteria: Criteria) -> str:
    spellings = []
    for place in places:
        (value,), rule = place.values, place.rule
        if place.is_unordered:
            members = [_spelled(walk_members(criteria, place, m), criteria) for m in value]
            value = sorted(members if rule.compare == "multiset" else set(members))
        elif not place.is_leaf:
            value = dict if isinstance(value, dict) else list
        elif rule.compare == "formula" and (spelled := as_formula(value)):
            value = tuple(read_formula(spelled))
        elif isinstance(value, float) or rule.compare == "number":
            if (number := to_number(value, rule.decimal_mark)) is not None:
                value = number.numerator if number.denominator == 1 else number
        elif isinstance(value, str) and rule.compare in ("text", "contains", "short_answer"):
            value = fold(value) if criteria.no_turkish_case else fold_any_i(value)
        elif rule.compare == "date" and len(days := to_dates(value, rule.day_first)) == 1:
            value = days.pop()
        spellings.append(f"{place.steps!a}{value!a}")
    return "".join(sorted(spellings))
