"""The grader where the harness is not installed: from a suite's stored tables, with no library."""

from functools import partial
from types import SimpleNamespace
from typing import Any

from harness.core.answers import JsonGrader, TextGrader
from harness.core.assertions import only_fields, valid
from harness.core.bfcl import BfclGrader
from harness.core.calls import CallsGrader
from harness.core.following import InstructionsGrader
from harness.core.grader import Grader, GradingQuirks
from harness.core.places import Criteria
from harness.core.scores import ChoiceGrader, PerplexityGrader
from harness.core.strict_json import JsonObject
from harness.core.texts import composed

# By a suite's method, and whether it has a schema.
GRADERS: dict[tuple[str, bool], type[Grader[Any]]] = {
    ("generate", True): JsonGrader,
    ("generate", False): TextGrader,
    ("likelihood", False): ChoiceGrader,
    ("perplexity", False): PerplexityGrader,
}
# By `form_of`, where a suite has one.
FORM_GRADERS: dict[str | None, type[Grader[Any]]] = {
    "any_order": CallsGrader,
    "in_order": CallsGrader,
    "bfcl": BfclGrader,
    "instructions": InstructionsGrader,
}


def form_of(grading: JsonObject) -> str | None:
    """What [grading] says that the answer is, where the method and the schema do not tell."""
    return "instructions" if grading.get("compare") == "instructions" else grading.get("calls")


def method_of(config: JsonObject) -> str:
    return str(config.get("settings", {}).get("method", "generate"))


def standalone_grader(
    config: JsonObject,
    schema: JsonObject | None,
    quirks: GradingQuirks,
    language_tables: JsonObject | None = None,
) -> Grader[JsonObject]:
    """`config` is a snapshot's suite.toml. It has no nested checks, and runs no rules.py."""
    prompt = config.get("prompt", {})
    schemas = [] if schema is None else [schema]
    if schema and prompt.get("steps"):
        schemas = [only_fields(schema, step["fields"]) for step in prompt["steps"]]
    of_form = FORM_GRADERS.get(form_of(config.get("grading", {})))
    return (of_form or GRADERS[method_of(config), bool(schemas)])(
        criteria=Criteria.of(config.get("grading", {}), quirks),
        quirks=quirks,
        schema=schema,
        validators=[partial(_fault, each, quirks) for each in schemas],
        fills_blank=bool(prompt.get("blank")),
        nested=lambda expected: (),
        assess=lambda case, answer, checks: {},
        new_grade=dict,
        language_tables=language_tables,
    )


def as_question(case: JsonObject) -> Any:
    """From a case as it is stored."""
    right = [case["expected"], *case.get("accept", ())]
    offered = {key: case.get(key) for key in ("input", "choices", "tools")}
    return SimpleNamespace(expected=right[0], right_answers=right, **offered)


def _fault(schema: JsonObject, quirks: GradingQuirks, value: Any) -> str | None:
    if not quirks.compares_code_points:
        schema, value = composed(schema), composed(value)
    return None if valid(value, schema, schema, quirks) else "the answer breaks the schema"
