"""The model writes JSON that fits schema.json, and each field is a check."""

from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError

from harness.base.cases import Case
from harness.base.documents import suggest
from harness.base.errors import Finding
from harness.base.generation import Method
from harness.core.answers import JsonGrader, merged
from harness.core.fields import canonical, graded_values
from harness.core.places import Place, walk
from harness.core.replies import Unparsed
from harness.core.strict_json import JsonError, Spelled, brief, dumps, loads
from harness.kinds.asking import other_field_asked
from harness.kinds.labels import UNREAD
from harness.kinds.lint import GRADING
from harness.kinds.suite_view import Said, SchemaOrNone, SuiteView
from harness.kinds.written import Written, WrittenLint
from harness.schema.drafts import ignored_keywords
from harness.schema.shape import Shape
from harness.schema.validation import AnswerSchema, location


class _Lint(WrittenLint):
    def __init__(self, suite: SuiteView) -> None:
        super().__init__(suite)
        self._schema = AnswerSchema(suite.schema or {}, suite.quirks)
        self._shape = Shape(suite.schema)

    def suite(self) -> Iterator[Finding]:
        for name in self._criteria.fields:
            if name not in self._fields and self._shape.at(name) is None:
                known = sorted({*self._shape.fields, *self._fields} - {""})
                yield Finding(GRADING, f"the answer has no field '{name}' ({suggest(name, known)})")
        yield from super().suite()
        if ignored := ignored_keywords(self._suite.schema or {}):
            problem = f"the draft that its $schema names gives no meaning to {ignored}"
            advice = "Name a later one, or remove that"
            yield Finding("schema.json", f"{problem}. {advice}", severity="warning")
        for key, use in (("extract", "reads"), ("score_unfinished", "is for")):
            if getattr(self._criteria, key):
                yield Finding(GRADING, f"{key} {use} free text, and the suite has a schema.json")

    def _form(self, right: Any, what: str) -> tuple[list[str], bool]:
        violations = self._schema.violations(right)
        problems = [
            f"{what} breaks the schema at {location(v)}: {v.message[:200]}{_hint(v)}"
            for v in violations
            if not self._excused(v)
        ]
        return problems, not violations

    def _excused(self, violation: ValidationError) -> bool:
        """An expected answer need not fit the schema where no answer has to equal it."""
        path = [step for step in violation.absolute_path if isinstance(step, str)]
        if violation.validator == "required":
            required: Any = violation.validator_value
            # jsonschema 4 gives one error for each missing key, and only its message says which.
            missing = [key for key in required if violation.message.startswith(f"{key!r} ")]
            return any(self._may_be_missing([*path, key]) for key in missing)
        branches: dict[Any, bool] = {}
        for inner in violation.context or ():
            branch = inner.relative_schema_path[0] if inner.relative_schema_path else None
            branches[branch] = branches.get(branch, True) and self._excused(inner)
        if (place := self._place(path)) is None or any(branches.values()):
            return True
        if violation.instance in ("", [], None) and ".".join(path) in self._criteria.blank:
            return True
        if violation.instance is None and place.rule.absent and path:
            return not self._shape_at(path[:-1]).innermost.requires(path[-1])
        if place.rule.compare == "contains" and violation.validator in ("minItems", "contains"):
            return True
        stands_in = place.rule.compare in ("contains", "regex", "date", "formula", "short_answer")
        return stands_in and isinstance(violation.instance, str) and violation.validator != "type"

    def _may_be_missing(self, path: list[str]) -> bool:
        place, types = self._place(path), self._shape_at(path).types
        return place is None or bool(place.rule.absent and (not types or "null" in types))

    def _shape_at(self, path: list[str]) -> Shape:
        shape = self._shape
        for key in path:
            shape = shape.innermost.field(key)
        return shape

    def _place(self, path: list[str]) -> Place | None:
        """None for what is ignored."""
        answer: Any = 0
        for key in reversed(path):
            answer = {key: answer}
        return next((place for place in walk(self._criteria, answer) if place.is_leaf), None)


def _hint(violation: ValidationError) -> str:
    by_words = violation.validator == "pattern" and r"\w" in repr(violation.validator_value)
    if by_words and not str(violation.instance).isascii():
        return r". In a schema, \w is ASCII only; \p{L} is any letter"
    return ""


class JsonAnswer(Written):
    grader = JsonGrader
    lint = _Lint

    def advice(self, suite: SuiteView) -> Iterator[Finding]:
        return other_field_asked(suite)

    def fits(self, method: Method, schema: SchemaOrNone) -> bool:
        return method == self.method and schema is not None

    def answer_text(self, case: Case) -> str:
        return dumps(case.expected)

    def answer_key(self, suite: SuiteView, case: str, said: Said) -> str | None:
        criteria = suite.grader.criteria
        try:
            return "".join(canonical(loads(g.text, Spelled), criteria) for g in said)
        except JsonError:
            return None

    def graded_answer(self, suite: SuiteView, case: Case, said: Said) -> Any:
        """Its grade says that it fits the schema, so that slow step is not taken again."""
        try:
            answer = merged([loads(generation.text, Spelled) for generation in said])
        except JsonError:
            return UNREAD
        return UNREAD if isinstance(answer, Unparsed) else answer

    def oddities(self, suite: SuiteView, case: Case) -> Iterator[str]:
        for field, rule, value in graded_values(case.expected, suite.grader.criteria):
            if rule.compare != "text" and isinstance(value, str) and value != value.strip():
                text = f"{field or 'the expected answer'} is {brief(value, 60)}"
                yield f"{text}, and the blanks around it must be matched too"
