"""What a suite gives away to a model that says the same thing every time."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from harness.base.cases import Case
from harness.core.digest import fingerprint
from harness.core.fields import canonical
from harness.core.places import Criteria, walk
from harness.core.strict_json import dumps
from harness.core.values import Rule, to_number
from harness.kinds.suite_view import SuiteView

_WHOLE = None
_LONGEST_VALUE = 200  # characters of JSON; a longer constant is counted but not stored


def constant_baselines(suite: SuiteView) -> dict[str, Any]:
    """The expected value that passes the most cases: for the whole answer, and for each field.

    The whole has none where rules.py says what the score is.
    """
    criteria = suite.grader.criteria
    counts: dict[str | None, Counter[bytes]] = defaultdict(Counter)
    examples: dict[str | None, dict[bytes, tuple[str, int]]] = defaultdict(dict)
    numbers: dict[str | None, list[tuple[Fraction, str]]] = defaultdict(list)
    having: Counter[str | None] = Counter()
    for case in suite.cases:
        passed_by = set()
        for position, parts in enumerate(_right_parts(suite, case)):
            for field, value in parts.items():
                key = fingerprint(canonical(value, criteria, field or ""))
                if (field, key) not in passed_by:
                    counts[field][key] += 1
                passed_by.add((field, key))
                examples[field].setdefault(key, (case.id, position))
                rule = criteria.fields.get(field or "", criteria)
                near = _tolerant(rule) and not position
                if near and (number := to_number(value, rule.decimal_mark)) is not None:
                    numbers[field].append((number, case.id))
        having.update({field for field, _ in passed_by})
    best = {}
    for field, counted in counts.items():
        [(key, passed)] = counted.most_common(1)
        example = examples[field][key]
        if numbers[field]:
            rule = criteria.fields.get(field or "", criteria)
            most, case_id = _most_within_tolerance(numbers[field], rule)
            passed, example = (most, (case_id, 0)) if most > passed else (passed, example)
        value = list(_right_parts(suite, suite.cases[example[0]]))[example[1]][field]
        if field is _WHOLE and _needs_grading(criteria):
            passed = sum(not suite.grader.differences(case, value) for case in suite.cases)
        of_all = field is _WHOLE or suite.quirks.checks_absent_fields
        best[field] = {"passed": passed, "total": len(suite.cases) if of_all else having[field]}
        compared = (at.rule.compare for at in walk(criteria, value, field=field or ""))
        if len(dumps(value)) <= _LONGEST_VALUE and "regex" not in compared:
            best[field]["value"] = value
    return {"answer": best.pop(_WHOLE, None), "fields": best}


def _needs_grading(criteria: Criteria) -> bool:
    """Whether an answer can pass for others than its equals. A pattern is no answer to try."""
    rules = criteria.rules
    compared = {rule.compare for rule in rules}
    loose = bool(compared & {"contains", "formula", "short_answer"})
    return "regex" not in compared and (loose or any(map(_tolerant, rules)))


def _right_parts(suite: SuiteView, case: Case) -> Iterator[dict[str | None, Any]]:
    """Each right answer, as a whole and by its fields."""
    criteria = suite.grader.criteria
    for right in suite.grader.right_answers(case):
        parts: dict[str | None, Any] = {} if criteria.score else {_WHOLE: right}
        for field, value in right.items() if isinstance(right, dict) else ():
            if criteria.fields.get(field, criteria).compare != "ignore":
                parts[field] = value
        yield parts


def _tolerant(rule: Rule) -> bool:
    return rule.compare == "number" and bool(rule.tolerance or rule.relative_tolerance)


def _most_within_tolerance(numbers: list[tuple[Fraction, str]], rule: Rule) -> tuple[int, str]:
    """(cases passed, case id) of the expected number that is close enough to the most others."""
    slack = [(number, rule.slack(number)) for number, _ in numbers]
    lows = sorted(number - allowed for number, allowed in slack)
    highs = sorted(number + allowed for number, allowed in slack)
    reached = ((bisect_right(lows, n) - bisect_left(highs, n), case) for n, case in numbers)
    return max(reached, key=lambda found: found[0])
