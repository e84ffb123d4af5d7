"""When two answers count as the same one under a suite's rules."""

from typing import Any

from harness.grading.fields import normalized_text, to_number
from harness.suite.config import FieldRule, Grading

_EXACT = FieldRule()


def canonical(value: Any, grading: Grading, field: str = "") -> str:
    """Text that is equal for values which the grader cannot tell apart, tolerances aside."""
    return _spell(value, grading, field, grading.fields.get(field, grading))


def _spell(value: Any, grading: Grading, field: str, rule: FieldRule) -> str:
    if rule.compare == "ignore":
        return ""
    if isinstance(value, dict):
        members = []
        for key in sorted(value):
            inner = f"{field}.{key}" if field else key
            if text := _spell(value[key], grading, inner, grading.fields.get(inner, rule)):
                members.append(f"{key!a}:{text}")
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        if rule.compare == "set":
            items = sorted({_spell(item, grading, field, _EXACT) for item in value})
        else:
            items = [_spell(item, grading, field, rule) for item in value]
        return "[" + ",".join(items) + "]"
    if isinstance(value, float) or rule.compare == "number":
        number = to_number(value, rule.decimal_mark)
        if number is not None:
            return str(number)
    if isinstance(value, str) and rule.compare == "text":
        value = normalized_text(value)
    return ascii(value)
