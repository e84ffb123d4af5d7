"""Each rule of [grading], for one value or one list."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any

from harness.core.formulas import same_formula
from harness.core.strict_json import NUMBER_DIGITS
from harness.core.texts import has_whole

# For each expected member of a list, the positions in the answer of those that equal it.
Fits = list[list[int]]

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?:the )?"
    r"(\d{1,4}|[a-z]+)(?:st|nd|rd|th)?(?: of)?[-/., ]+(\d\d?|[a-z]+)(?:st|nd|rd|th)?[-/., ]+"
    r"(\d{1,4})(?:[ t]0?0:00(?::00(?:\.0+)?)?z?)?\.?",
    re.ASCII,
)


@dataclass(frozen=True)
class Rule:
    """How one field is compared, in the words of [grading]."""

    compare: str = "exact"
    tolerance: float = 0.0
    relative_tolerance: float = 0.0
    decimal_mark: str = "."
    day_first: bool | None = None
    absent: str | None = None

    def slack(self, expected: Fraction) -> Fraction:
        """How far a number may lie from the `expected` one."""
        relative = Fraction(str(self.relative_tolerance)) * abs(expected)
        return max(Fraction(str(self.tolerance)), relative)


def same_value(
    want: Any, got: Any, rule: Rule, *, within_words: bool = False, turkish: bool = True
) -> bool:
    """Where a rule does not apply to these two values, they are compared exactly."""
    texts = isinstance(want, str) and isinstance(got, str)
    folds = (fold, _turkish_fold) if turkish else (fold,)
    match rule.compare:
        case "number":
            one, other = (to_number(value, rule.decimal_mark) for value in (want, got))
            if one is not None and other is not None:
                return abs(one - other) <= rule.slack(one)
        case "text" if texts:
            return any(folded(want) == folded(got) for folded in folds)
        case "contains":
            parts = want if isinstance(want, list) else [want]
            if parts and all(isinstance(text, str) and text.strip() for text in [got, *parts]):
                has = str.__contains__ if within_words else has_whole
                said = {folded: folded(got) for folded in folds}
                return all(any(has(said[f], f(part)) for f in folds) for part in parts)
        case "formula":
            if (spelled := as_formula(want)) and (given := as_formula(got)):
                return same_formula(spelled, given)
        case "regex" if texts and want:
            try:
                return bool(re.search(want, got))
            except (re.error, OverflowError, RecursionError):  # `check` names such a pattern
                return False
        case "date" if len(days := to_dates(want, rule.day_first)) == 1:
            return days == to_dates(got, rule.day_first)
    return exact_key(want) == exact_key(got)


def _set_overlap(fits: Fits, answered: int) -> tuple[int, int]:
    return sum(map(bool, fits)), len(fits) + answered - len(set().union(*fits))


def _contained(fits: Fits, answered: int) -> tuple[int, int]:
    return sum(map(bool, fits)), len(fits) or answered


def _multiset_overlap(fits: Fits, answered: int) -> tuple[int, int]:
    paired = len(best_pairs(fits))
    return paired, len(fits) + answered - paired


def best_pairs(fits: Fits) -> dict[int, int]:
    """The most pairs, by augmenting paths: under a tolerance, the first fit may be a poor one."""
    row_of: dict[int, int] = {}
    column_of: dict[int, int] = {}
    for start in range(len(fits)):
        reached: dict[int, int] = {}
        rows, free = [start], None
        for row in rows:
            new = [column for column in fits[row] if column not in reached]
            reached |= dict.fromkeys(new, row)
            if (free := next((column for column in new if column not in row_of), None)) is not None:
                break
            rows += [row_of[column] for column in new]
        while free is not None:
            row = row_of[free] = reached[free]
            column_of[row], free = free, column_of.get(row)
    return column_of


# The rules that take lists in any order. Each gives the members that are right, and of how many.
UNORDERED: dict[str, Callable[[Fits, int], tuple[int, int]]] = {
    "set": _set_overlap,
    "multiset": _multiset_overlap,
    "contains": _contained,
}


def is_void(value: Any, field: str, nulls: bool, blank: Sequence[str]) -> bool:
    """Whether it counts as a field left out, which is `...`. See `absent` and `blank`."""
    if isinstance(value, dict) and any(name.startswith(f"{field}.") for name in blank):
        return all(is_void(item, f"{field}.{key}", nulls, blank) for key, item in value.items())
    return value in ((..., None, "", [], {}) if field in blank else (..., None if nulls else ...))


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _turkish_fold(text: str) -> str:
    """There, the dot makes another letter, in capitals too."""
    return fold(unicodedata.normalize("NFKC", text).replace("I", "ı").replace("İ", "i"))


def fold_any_i(text: str) -> str:
    """Equal for all texts that are equal in either way of folding."""
    return fold(text).replace("ı", "i").replace("i\u0307", "i")


def as_formula(value: Any) -> str:
    """Text as it is, and a JSON number as a fraction. Anything else is no formula."""
    if isinstance(value, str):
        return value
    return "" if (number := to_number(value)) is None else str(number)


def to_number(value: Any, mark: str = ".") -> Fraction | None:
    """The exact value of a JSON number, or of text such as `1,250.50`."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return _as_spelled(value)
    digits = plain_digits(value, mark) if isinstance(value, str) else None
    return None if digits is None else Fraction(digits)


def plain_digits(text: str, mark: str = ".") -> str | None:
    """`1,250.50` as `1250.50`. None if the text is no number under that decimal mark."""
    if len(text) > NUMBER_DIGITS:
        return None
    text = re.sub("[\u00a0\u202f]", " ", text).strip().replace("\u2212", "-").removesuffix(".")
    group = "[, ]" if mark == "." else "[. ]"
    whole, decimals = rf"[1-9]\d{{0,2}}({group}\d{{3}})+|\d+", rf"[{mark}]\d+"
    if not re.fullmatch(rf"[-+]?(({whole})({decimals})?|{decimals})", text, re.ASCII):
        return None
    return re.sub(group, "", text).replace(",", ".")


def to_dates(value: Any, day_first: bool | None = None) -> set[date]:
    """Each day that a text can mean. Without `day_first`, 3/4/2024 is two."""
    if not (isinstance(value, str) and len(value) < 100 and (m := _DATE.fullmatch(fold(value)))):
        return set()
    first, second, last = m.groups()
    orders = [(last, second, first), (last, first, second)]
    if day_first is not None and (first + second).isdigit():
        orders = orders[:1] if day_first else orders[1:]
    found = set()
    for year, month, day in [(first, second, last), *orders]:
        named = [n for n, name in enumerate(_MONTHS, 1) if name.startswith(month)]
        with suppress(ValueError):
            number = named[0] if named and len(month) > 2 else int(month)
            if len(year) == 4:
                found.add(date(int(year), number, int(day)))
    return found


def exact_key(value: Any) -> Hashable:
    """Equal for equal JSON values only: Python alone takes True for 1."""
    if isinstance(value, dict):
        return frozenset((key, exact_key(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("array", *map(exact_key, value))
    return isinstance(value, bool), _as_spelled(value) if isinstance(value, float) else value


def _as_spelled(number: float | Decimal) -> Fraction:
    return Fraction(Decimal(str(getattr(number, "digits", number))))
