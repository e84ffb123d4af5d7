"""Hand the grader what the standard library cannot: jsonschema, a deadline and rules.py."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from harness.base.cases import Case
from harness.base.deadline import deadline
from harness.base.documents import Model, suggest
from harness.base.errors import BadInput
from harness.base.grade import Grade
from harness.core.grader import PARTIAL_CREDIT, Grader
from harness.core.places import Criteria, rule_within
from harness.core.strict_json import JsonObject, dumps
from harness.core.values import UNORDERED, Rule
from harness.schema.shape import Shape
from harness.schema.validation import AnswerSchema
from harness.suite.rules import RulesError

if TYPE_CHECKING:
    from harness.suite.model import Suite


class Assessment(Model):
    """What assess() in rules.py returns."""

    checks: dict[str, bool] = {}
    labels: list[str] = []
    measures: dict[str, int | float] = {}


def grader_of(suite: "Suite") -> Grader[Grade]:
    criteria = Criteria.of(suite.config.grading.model_dump(), suite.quirks, deadline)
    schemas = [schema for schema in suite.step_schemas if schema is not None]
    shape, kind = Shape(criteria.as_compared(suite.schema)), suite.kind.grader
    scored = [name for name in criteria.score if shape.at(name)]

    def nested(expected: Any) -> list[str]:
        if suite.quirks.no_nested_checks:
            return []
        return [*_nested(criteria, shape, expected, "", criteria), *scored]

    return kind(
        criteria=criteria,
        quirks=suite.quirks,
        schema=suite.schema,
        validators=[AnswerSchema(schema, suite.quirks).fault for schema in schemas],
        fills_blank=bool(suite.config.prompt.blank),
        nested=nested,
        assess=partial(_assess, suite, kind.CHECKS),
        new_grade=Grade,
        language_tables=suite.language_tables,
    )


def _nested(
    criteria: Criteria, shape: Shape, expected: Any, field: str, rule: Rule
) -> Iterator[str]:
    """The fields that the schema names in each object within the expected answer.

    Members of a list in any order are not paired, so none of their fields is checked alone.
    """
    if isinstance(expected, list) and rule.compare not in UNORDERED:
        for index, item in enumerate(expected):
            yield from _nested(criteria, shape.item(index), item, field, rule)
    elif isinstance(expected, dict) and rule.compare != "ignore":
        for key in shape.fields:
            name, inner = f"{field}.{key}" if field else key, expected.get(key)
            if not (field or isinstance(inner, dict | list)):
                continue  # most answers are flat
            if (own := rule_within(criteria, rule, name)).compare != "ignore":
                if field:
                    yield name
                yield from _nested(criteria, shape.field(key), inner, name, own)


def _assess(
    suite: "Suite", optional: tuple[str, ...], case: Case, answer: Any, built_in: dict[str, bool]
) -> JsonObject:
    if suite.lacks_rules:
        return {}
    added = _from_rules(suite, case, answer, built_in)
    for name in suite.grader.criteria.score:
        if name not in (known := [*built_in, *added.get("checks", ()), *optional]):
            raise RulesError(f"SCORE names no check '{name}' ({suggest(name, known)}).")
    return added


def _from_rules(suite: "Suite", case: Case, answer: Any, built_in: dict[str, bool]) -> JsonObject:
    rules, grading = suite.rules, suite.config.grading
    if rules is None or not rules.get("assess"):
        return {}
    where = f"assess() in rules.py on case {case.id}"
    result = rules.call("assess", f"case {case.id}", case.plain(), answer)
    try:
        added = Assessment.parse(result, where)
    except BadInput as error:
        raise RulesError(str(error)) from None
    # Declared names let an unparsed answer fail every check, so no denominator shrinks.
    if added.checks.keys() != set(grading.checks):
        raise RulesError(
            f"{where} returned the checks {dumps(list(added.checks))}. It must return "
            f"exactly those in CHECKS, which is {dumps(grading.checks)}."
        )
    if taken := added.checks.keys() & built_in.keys():
        raise RulesError(f"{where}: the check '{min(taken)}' has a field's name. Rename it.")
    if grading.partial_credit and PARTIAL_CREDIT in added.measures:
        raise RulesError(f"{where}: the measure '{PARTIAL_CREDIT}' is built in. Rename it.")
    return vars(added)
