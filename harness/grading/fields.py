"""Compare an answer with the expected one, field by field."""

import re
import unicodedata
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, Self

from harness import limits
from harness.documents import dumps, finite_float
from harness.suite.config import FieldRule, Grading

ABSENT: Any = ...  # stands for a field that one side does not have

_EXACT = FieldRule()
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+|\d+)(?:[{mark}]\d+)?|[{mark}]\d+)",
        re.ASCII,
    )
    for mark, group in ((".", ","), (",", "."))
}


class Spelled(float):
    """A number from an answer that remembers its digits, which a float may round."""

    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, finite_float(str(digits)))
        number.digits = str(digits)
        return number


@dataclass(frozen=True)
class Difference:
    path: str  # with list positions, for people: items[2].price
    field: str  # without them, as [grading] names it: items.price
    expected: Any
    observed: Any


def differences(expected: Any, observed: Any, grading: Grading) -> list[Difference]:
    """Every place where `observed` fails its rule. Empty means that it is right."""
    return list(_compare(expected, observed, grading, "", ""))


def to_number(value: Any, decimal_mark: str = ".") -> Fraction | None:
    """The exact value of a JSON number, or of text such as `1,250.50`; None for all else."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int | float):
        return Fraction(Decimal(value.digits if isinstance(value, Spelled) else repr(value)))
    if not isinstance(value, str) or len(value) > limits.NUMBER_DIGITS:
        return None
    text = re.sub("[\u00a0\u202f]", " ", value).strip().replace("\u2212", "-")
    text = text.removesuffix(".")  # the end of a sentence
    if not _NUMBER[decimal_mark].fullmatch(text):
        return None
    return Fraction(re.sub(rf"[^-+\d{decimal_mark}]", "", text).replace(",", "."))


def normalized_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def exact_key(value: Any) -> Hashable:
    """Equal for equal JSON values only: Python alone takes True for 1."""
    if isinstance(value, dict):
        return frozenset((key, exact_key(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("array", *map(exact_key, value))
    if isinstance(value, bool):
        return ("boolean", value)
    return to_number(value) if isinstance(value, float) else value


def as_free_text(expected: Any, grading: Grading) -> Any:
    """Free text has no types, so there an expected 4 or true stands for its spelling."""
    keep = isinstance(expected, str) or grading.compare == "number"
    return expected if keep else dumps(expected)


def _compare(
    expected: Any, observed: Any, grading: Grading, path: str, field: str, rule: FieldRule = _EXACT
) -> Iterator[Difference]:
    """`rule` is inherited from the enclosing field unless this one has its own."""
    if not path:
        rule = grading
    elif not path.endswith("]"):
        rule = grading.fields.get(field, rule)
    if rule.compare == "ignore":
        return
    if isinstance(expected, dict) and isinstance(observed, dict):
        for key in expected | observed:
            yield from _compare(
                expected.get(key, ABSENT),
                observed.get(key, ABSENT),
                grading,
                f"{path}.{key}" if path else key or '""',
                f"{field}.{key}" if field else key,
                rule,
            )
    elif isinstance(expected, list) and isinstance(observed, list):
        if rule.compare == "set":
            if not _same_members(expected, observed, grading, path, field):
                yield Difference(path, field, expected, observed)
        elif len(expected) != len(observed):
            yield Difference(path, field, expected, observed)
        else:
            for index, items in enumerate(zip(expected, observed, strict=True)):
                yield from _compare(*items, grading, f"{path}[{index}]", field, rule)
    elif not _same_value(expected, observed, rule):
        yield Difference(path, field, expected, observed)


def _same_members(
    expected: list[Any], observed: list[Any], grading: Grading, path: str, field: str
) -> bool:
    if not any(name.startswith(f"{field}." if field else "") for name in grading.fields):
        return set(map(exact_key, expected)) == set(map(exact_key, observed))

    def same(one: Any, other: Any) -> bool:
        return not any(_compare(one, other, grading, f"{path}[]", field))

    return all(any(same(one, other) for other in observed) for one in expected) and all(
        any(same(one, other) for one in expected) for other in observed
    )


def _same_value(expected: Any, observed: Any, rule: FieldRule) -> bool:
    if rule.compare == "number":
        want, got = to_number(expected, rule.decimal_mark), to_number(observed, rule.decimal_mark)
        if want is not None and got is not None:
            absolute, relative = (
                Fraction(repr(t)) for t in (rule.tolerance, rule.relative_tolerance)
            )
            return abs(got - want) <= max(absolute, relative * abs(want))
    if rule.compare == "text" and isinstance(expected, str) and isinstance(observed, str):
        return normalized_text(expected) == normalized_text(observed)
    return exact_key(expected) == exact_key(observed)
