"""What JSON and free text share: the model writes an answer, which rules compare."""

import re
from collections.abc import Generator, Iterator
from string import ascii_uppercase as LETTERS
from typing import Any

from harness.base.cases import Case
from harness.base.documents import suggest
from harness.base.errors import BadInput, Finding
from harness.core.fields import graded_values
from harness.core.strict_json import brief, dumps
from harness.core.values import Rule, to_dates, to_number
from harness.kinds import labels
from harness.kinds.baselines import constant_baselines
from harness.kinds.kind import Kind
from harness.kinds.lint import GRADING, Lint
from harness.kinds.suite_view import SchemaOrNone, SuiteView

_REMEMBERED = 10_000  # distinct answers known to be sound; validating is the slow part


class WrittenLint(Lint):
    """Holds the expected answers against the grading rules and the interpreter."""

    def __init__(self, suite: SuiteView) -> None:
        super().__init__(suite)
        self._has_patterns = any(rule.compare == "regex" for rule in self._criteria.rules)
        self._sound: dict[str, bool] = {}  # and whether a model could give it as it is
        self._checks = dict.fromkeys([*self._criteria.checks, *self._grader.CHECKS])
        self._fields: set[str] = set()

    def case(self, case: Case, where: str) -> Iterator[Finding]:
        valid = yield from self._answer(case, case.expected, where, "the expected answer")
        for other in case.accept or ():
            yield from self._answer(case, other, where, "an accepted answer")
        rules, score = self._suite.rules, self._criteria.score
        if rules and rules.get("expected"):
            derived = rules.call("expected", f"case {case.id}", case.plain())
            if derived is not NotImplemented and dumps(derived) != dumps(case.expected):
                yield from self._differences(case, derived, where, "expected() in rules.py")
        if rules and rules.get("assess") and valid and self._checks.keys() >= set(score):
            grade = self._grader.grade_answer(case, case.expected)
            if grade.outcome != "correct":
                failed = ", ".join(name for name in score if not grade.checks.get(name, True))
                yield Finding(where, f"the expected answer itself fails the check {failed}")

    def suite(self) -> Iterator[Finding]:
        criteria = self._criteria
        for name, rule in {"the answer": criteria, **criteria.fields}.items():
            if (rule.tolerance or rule.relative_tolerance) and rule.compare != "number":
                yield Finding(
                    GRADING, f'the tolerance of {name} needs compare = "number" beside it'
                )
            if rule.day_first is not None and rule.compare != "date":
                yield Finding(GRADING, f'day_first of {name} needs compare = "date" beside it')
        if criteria.partial_credit and criteria.compare == "ignore":
            yield Finding(GRADING, "partial_credit counts what is compared, and nothing is")
        if self._has_patterns and self._suite.shows_expected:
            advice = 'Give each shot a rationale, and set show = "rationale" under [shots]'
            yield Finding(GRADING, f"a shot would show a pattern as its answer. {advice}")
        for name in criteria.score:
            if name not in self._checks:
                hint = suggest(name, list(self._checks))
                yield Finding("rules.py", f"SCORE names no check '{name}' ({hint})")
        if not self._fields and not criteria.score and criteria.compare == "ignore":
            yield Finding(GRADING, "nothing is compared, so every answer would be correct")

    def _form(self, right: Any, what: str) -> tuple[list[str], bool]:
        """Why no reply could match this answer, and whether it is a whole reply itself."""
        raise NotImplementedError

    def _answer(
        self, case: Case, right: Any, where: str, what: str
    ) -> Generator[Finding, None, bool]:
        """Returns whether a model could give it as it is."""
        text = dumps(right)
        if text in self._sound:
            return self._sound[text]
        alone = case.but(expected=right)
        self._checks |= dict.fromkeys(self._grader.field_names(alone))
        problems, whole = self._form(right, what)
        problems += self._unusable_parts(right, self._grader.right_answers(alone)[0], what)
        yield from (Finding(where, problem) for problem in problems)
        valid = whole and not self._has_patterns
        if not problems and len(self._sound) < _REMEMBERED and len(text) < 1000:
            self._sound[text] = valid
        return valid

    def _unusable_parts(self, right: Any, as_compared: Any, whole: str) -> Iterator[str]:
        """Why the grading rules cannot be applied to this answer."""
        containers: set[str] = set()
        for field, rule, value in graded_values(right, self._criteria):
            self._fields.add(field)
            inherited = bool(field) and field not in self._criteria.fields
            if isinstance(value, list | dict):
                if not inherited:
                    containers.add(field)
            elif value is not None and not (rule.compare.endswith("set") and field in containers):
                value = value if field or containers else as_compared
                if why := unusable_value(value, rule, inherited):
                    yield f"{field or whole} is {brief(value)}, {why}"


def unusable_value(value: Any, rule: Rule, inherited: bool) -> str | None:
    """Why `rule` cannot take this expected value. An inherited rule applies only where it can."""
    if rule.compare == "regex" and isinstance(value, str):
        try:
            re.compile(value)
        except (re.error, RecursionError, OverflowError) as error:
            return f"which is not a regular expression ({error})"
    days = sorted(to_dates(value, rule.day_first)) if rule.compare == "date" else []
    if len(days) > 1:
        return f"which could be {days[0]} or {days[1]}. Set day_first to true or false"
    if inherited:
        return None
    if rule.compare in ("set", "multiset"):
        return f'and compare = "{rule.compare}" needs a list'
    if rule.compare == "number" and to_number(value, rule.decimal_mark) is None:
        return f'not a number with decimal_mark = "{rule.decimal_mark}"'
    if rule.compare == "date" and value != "" and not days:
        order = "" if rule.day_first is None else f" with day_first = {dumps(rule.day_first)}"
        return f"not a date{order}. Write it as YYYY-MM-DD"
    if rule.compare == "regex" and not isinstance(value, str):
        return 'and compare = "regex" needs a pattern, as text'
    return None


class Written(Kind):
    def case(self, row: Any, place: str, schema: SchemaOrNone, stored: bool = False) -> Case:
        case = Case.parse(row, place)
        if stored or case.choices is None:
            return case
        if len(case.choices) > len(LETTERS):
            raise BadInput(f"it has more choices than the {len(LETTERS)} letters that mark them")
        fields = list((schema or {}).get("properties", ()))
        if len(fields) > 1:
            raise BadInput(
                "a choice is answered by its letter, so schema.json can have only one field"
            )
        return labels.marked(
            case, case.choices, lambda n: {fields[0]: LETTERS[n]} if fields else LETTERS[n]
        )

    def question(self, case: Case, text: str) -> str:
        choices = case.choices or []
        if choices == list(LETTERS[: len(choices)]):  # the text lists them itself
            return text
        lines = (f"{letter}. {choice}" for letter, choice in zip(LETTERS, choices, strict=False))
        return "\n".join([text, "", *lines])

    def closed_fields(self, suite: SuiteView) -> dict[str, labels.Closed]:
        return labels.of_letters(suite) or labels.of_schema(suite)

    def baselines(self, suite: SuiteView) -> dict[str, Any]:
        return constant_baselines(suite)

    def method_sentences(self, suite: SuiteView) -> Iterator[str]:
        settings, score = suite.settings, suite.grader.criteria.score
        yield from self.decoding_sentences(settings)
        if suite.schema is not None:
            yield f"Decoding is {'' if settings.constrain else 'not '}constrained to the schema."
        rule = f"passes {' and '.join(score)}" if score else "matches the expected one"
        yield f"Raw output is graded unrepaired, and an answer is correct if it {rule}."
