"""What a suite gives away to a model that says the same thing every time."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from fractions import Fraction
from typing import Any

from harness.base.cases import Case
from harness.base.digest import fingerprint
from harness.base.documents import dumps
from harness.grading.fields import as_free_text, canonical, differences, rules_of
from harness.grading.places import walk
from harness.grading.values import to_number
from harness.suite.criteria import FieldRule, Grading
from harness.suite.model import Suite

_WHOLE = None
_LONGEST_VALUE = 200  # characters of JSON; a longer constant is counted but not stored


def constant_baselines(suite: Suite) -> dict[str, Any]:
    """The expected value that passes the most cases: for the whole answer, and for each field.

    The whole has none where rules.py says what the score is.
    """
    if suite.settings.method != "generate":
        return {"answer": _best_position(suite), "fields": {}}
    grading = suite.config.grading
    counts: dict[str | None, Counter[bytes]] = defaultdict(Counter)
    examples: dict[str | None, dict[bytes, tuple[str, int]]] = defaultdict(dict)
    numbers: dict[str | None, list[tuple[Fraction, str]]] = defaultdict(list)
    for case in suite.cases:
        passed_by = set()
        for position, parts in enumerate(_right_parts(suite, case)):
            for field, value in parts.items():
                key = fingerprint(canonical(value, grading, field or ""))
                counts[field][key] += (field, key) not in passed_by
                passed_by.add((field, key))
                examples[field].setdefault(key, (case.id, position))
                rule = grading.fields.get(field or "", grading)
                near = _tolerant(rule) and not position
                if near and (number := to_number(value, rule.decimal_mark)) is not None:
                    numbers[field].append((number, case.id))
    best = {}
    for field, counted in counts.items():
        [(key, passed)] = counted.most_common(1)
        example = examples[field][key]
        if numbers[field]:
            rule = grading.fields.get(field or "", grading)
            most, case_id = _most_within_tolerance(numbers[field], rule)
            passed, example = (most, (case_id, 0)) if most > passed else (passed, example)
        value = _right_parts(suite, suite.cases[example[0]])[example[1]][field]
        if field is _WHOLE and _needs_grading(grading):
            rules = rules_of(suite)
            passed = sum(
                any(not differences(p[_WHOLE], value, rules) for p in _right_parts(suite, case))
                for case in suite.cases
            )
        best[field] = {"passed": passed, "total": len(suite.cases)}
        is_pattern = any(
            at.rule.compare == "regex" for at in walk(grading, value, field=field or "")
        )
        if len(dumps(value)) <= _LONGEST_VALUE and not is_pattern:
            best[field]["value"] = value
    return {"answer": best.pop(_WHOLE, None), "fields": best}


def _best_position(suite: Suite) -> dict[str, Any] | None:
    if suite.settings.method == "perplexity":
        return None
    right = (case.right_answers for case in suite.cases)
    counts = Counter(n for indexes in right for n in {i for i in indexes if isinstance(i, int)})
    best = max(sorted(counts), key=counts.__getitem__, default=0)
    return {"passed": counts[best], "total": len(suite.cases), "value": best}


def _needs_grading(grading: Grading) -> bool:
    """Whether an answer can pass for others than its equals. A pattern is no answer to try."""
    rules = [grading, *grading.fields.values()]
    compared = {rule.compare for rule in rules}
    return "regex" not in compared and ("contains" in compared or any(map(_tolerant, rules)))


def _right_parts(suite: Suite, case: Case) -> list[dict[str | None, Any]]:
    return [_parts(suite, right) for right in case.right_answers]


def _parts(suite: Suite, expected: Any) -> dict[str | None, Any]:
    grading = suite.config.grading
    if suite.schema is None:
        expected = as_free_text(expected, grading)
    parts: dict[str | None, Any] = {} if grading.score else {_WHOLE: expected}
    if isinstance(expected, dict):
        for field, value in expected.items():
            if grading.fields.get(field, grading).compare != "ignore":
                parts[field] = value
    return parts


def _tolerant(rule: FieldRule) -> bool:
    return rule.compare == "number" and bool(rule.tolerance or rule.relative_tolerance)


def _most_within_tolerance(numbers: list[tuple[Fraction, str]], rule: FieldRule) -> tuple[int, str]:
    """(cases passed, case id) of the expected number that is close enough to the most others."""
    absolute, relative = Fraction(repr(rule.tolerance)), Fraction(repr(rule.relative_tolerance))
    slack = [(number, max(absolute, relative * abs(number))) for number, _ in numbers]
    lows = sorted(number - allowed for number, allowed in slack)
    highs = sorted(number + allowed for number, allowed in slack)
    reached = ((bisect_right(lows, n) - bisect_left(highs, n), case) for n, case in numbers)
    return max(reached, key=lambda found: found[0])
