"""Records and figures as the flat rows that a data frame or a spreadsheet takes."""

from collections.abc import Iterable, Iterator
from typing import Any

from harness.run.record import Record
from harness.run.rows import known_sum
from harness.suite.model import Suite


def flat_rows(
    suite: Suite, model: str, records: Iterable[Record], *, with_grades: bool
) -> Iterator[dict[str, Any]]:
    for record in records:
        if record.case not in suite.cases:
            continue
        case, generations = suite.cases[record.case], record.generations
        row = {
            "model": model,
            "case": case.id,
            "repeat": record.repeat,
            "pair": case.pair,
            "family": case.family,
            "outcome": None,
            "correct": None,
            "labels": None,
            "text": record.generation.text,
            "expected": case.expected,
            "finish": record.generation.finish,
        }
        for key in ("prompt_tokens", "output_tokens", "seconds"):
            row[key] = known_sum([getattr(generation, key) for generation in generations])
        if (grade := record.grade) and with_grades:
            row |= {"outcome": grade.outcome, "correct": grade.outcome == "correct"}
            row |= {"labels": grade.labels} | flat(grade.checks, "checks")
            row |= flat(grade.measures, "measures")
        yield row | {f"meta.{key}": value for key, value in case.meta.items()}


def flat(value: Any, name: str) -> dict[str, Any]:
    """Nested objects as columns with dotted names. A baseline's `value` stays whole."""
    if not isinstance(value, dict):
        return {} if value is None else {name: value}
    columns: dict[str, Any] = {}
    for key, item in value.items():
        whole = key == "value" and "passed" in value and not isinstance(value["passed"], dict)
        columns |= {f"{name}.{key}": item} if whole else flat(item, f"{name}.{key}")
    return columns
