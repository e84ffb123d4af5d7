"""Compare an answer with the expected one, field by field."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

from harness.documents import dumps, finite_float
from harness.grading.places import Place, walk, walk_members
from harness.grading.standalone import exact_key, same_value, to_number
from harness.suite.criteria import FieldRule, Grading
from harness.suite.model import Suite
from harness.suite.readers.columns import folded


class Spelled(float):
    """A number from an answer that remembers its digits, which a float may round."""

    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, finite_float(str(digits)))
        number.digits = str(digits)
        return number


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


def canonical(value: Any, grading: Grading, field: str = "") -> str:
    """Text that is equal for values which the grader cannot tell apart, tolerances aside."""
    return _spelled(walk(grading, value, field=field), grading)


def graded_values(answer: Any, grading: Grading) -> Iterator[tuple[str, FieldRule, Any]]:
    """(field, rule, value) for an answer and all within it, but for what is ignored."""

    def visit(places: Iterable[Place]) -> Iterator[tuple[str, FieldRule, Any]]:
        for place in places:
            yield place.field, place.rule, place.values[0]
            for member in place.values[0] if place.is_set else ():
                yield from visit(walk_members(grading, place, member))

    return visit(walk(grading, answer))


def as_free_text(expected: Any, grading: Grading) -> Any:
    """Free text has no types, so there an expected 4 or true stands for its spelling."""
    keep = isinstance(expected, str) or grading.compare == "number"
    return expected if keep else dumps(expected)


def _differs(place: Place, grading: Grading) -> bool:
    expected, observed = place.values
    if not place.is_set:
        return place.is_leaf and not same_value(expected, observed, vars(place.rule))
    if not any(name.startswith(place.field and f"{place.field}.") for name in grading.fields):
        return set(map(exact_key, expected)) != set(map(exact_key, observed))

    def same(*members: Any) -> bool:
        return not any(_differs(p, grading) for p in walk_members(grading, place, *members))

    return not (
        all(any(same(one, other) for other in observed) for one in expected)
        and all(any(same(one, other) for one in expected) for other in observed)
    )


def _spelled(places: Iterable[Place], grading: Grading) -> str:
    spellings = []
    for place in places:
        (value,), rule = place.values, place.rule
        if place.is_set:
            value = sorted({_spelled(walk_members(grading, place, m), grading) for m in value})
        elif not place.is_leaf:
            value = dict if isinstance(value, dict) else list
        elif isinstance(value, float) or rule.compare == "number":
            if (number := to_number(value, rule.decimal_mark)) is not None:
                value = number.numerator if number.denominator == 1 else number
        elif isinstance(value, str) and rule.compare == "text":
            value = folded(value)
        spellings.append(f"{place.steps!a}{value!a}")
    return "".join(sorted(spellings))
