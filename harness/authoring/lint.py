"""What would make a suite's score unsound. One pass over the cases, with no model.

Anything that merely deserves a look is in `advice`, and stops nothing.
"""

import re
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

from jsonschema import ValidationError

from harness.base.documents import suggest
from harness.base.errors import BadInput, Finding
from harness.core.digest import fingerprint
from harness.core.fields import as_free_text, graded_values
from harness.core.places import ABSENT, Place, walk
from harness.core.strict_json import as_text, brief, dumps
from harness.core.values import to_dates, to_number
from harness.grading import likelihood
from harness.grading.grader import Grader
from harness.schema.drafts import ignored_keywords
from harness.schema.shape import Shape
from harness.schema.validation import AnswerSchema, location
from harness.suite.cases import Case
from harness.suite.criteria import FieldRule, Grading
from harness.suite.model import Suite

_GRADING = "suite.toml [grading]"
_ALLOW = "To keep both as they were published, set allow_duplicates = true under [settings]"
_REMEMBERED = 10_000  # distinct answers known to be sound; validating is the slow part


def suite_errors(suite: Suite) -> Iterator[Finding]:
    """The errors that stop `freeze`, `run` and `grade`, and a warning for each that is allowed."""
    answers = _Answers(suite)
    places: dict[str, str] = {}
    askers: dict[bytes, str] = {}
    pairs: dict[str, list[str]] = {}
    for place, case in zip(suite.cases.places, suite.cases, strict=True):
        doubled = case.id in places
        if doubled:
            yield Finding(place, f"the id '{case.id}' is used twice, first in {places[case.id]}")
        places.setdefault(case.id, place)
        if case.pair is not None:
            pairs.setdefault(case.pair, []).append(case.id)
        where = f"{place} (case {case.id})"
        try:
            yield from answers.check(case, where)
            key = prompt_key(suite, case)
            if key in askers:
                yield from answers.contradiction(suite.cases[askers[key]], case, where)
            elif not doubled:
                askers[key] = case.id
        except BadInput as error:
            yield Finding(where, str(error).rstrip("."))
    for pair, members in pairs.items():
        if len(members) > 2 or (len(members) == 1 and suite.config.subset is None):
            yield Finding(
                f"{places[members[0]]} (pair {pair})",
                f"a pair needs exactly two cases, and this has {len(members)}: {brief(members)}",
            )
    if all(is_blank(case.input) for case in suite.cases):
        yield Finding("cases", "every input is empty")
    if suite.settings.method == "generate":
        yield from _grading_errors(suite, answers)
    else:
        yield from _method_errors(suite)


def is_blank(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_blank, value.values()))
    return value is None or (isinstance(value, str) and not value.strip())


def prompt_key(suite: Suite, case: Case) -> bytes:
    """Equal for cases that a model cannot tell apart."""
    prompt = suite.config.prompt
    if prompt.fill_instructions or (suite.template is None and not prompt.conversation):
        text = as_text(case.input)
    else:
        text = dumps([message.plain() for message in suite.own_messages(case)])
    return fingerprint(dumps([text, case.choices]) if case.choices else text)


class _Answers:
    """Holds expected answers against the schema, the grading rules and the interpreter."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._grading = suite.config.grading
        self._grader = Grader(suite)
        self._schema = (
            None if suite.schema is None else AnswerSchema(suite.schema, suite.grading_version)
        )
        self._shape = Shape(suite.schema)
        self._sound: dict[str, bool] = {}  # and whether the schema takes it as it is
        self.checks = dict.fromkeys(self._grading.checks)
        self.fields: set[str] = set()
        self.has_patterns = "regex" in (rule.compare for rule in _rules(self._grading).values())

    def check(self, case: Case, where: str) -> Iterator[Finding]:
        if self._suite.settings.method != "generate":
            self.checks |= dict.fromkeys(self._grader.field_names(case))
            if self._suite.settings.method == "perplexity":
                yield from _text_errors(case, where)
            return
        valid = yield from self._check_answer(case, case.expected, where, "the expected answer")
        for other in case.accept or ():
            yield from self._check_answer(case, other, where, "an accepted answer")
        rules = self._suite.rules
        if rules and rules.get("expected"):
            derived = rules.call("expected", f"case {case.id}", case.plain())
            if derived is not NotImplemented and dumps(derived) != dumps(case.expected):
                yield from self._differences(case, derived, where, "expected() in rules.py")
        if rules and rules.get("assess") and self._schema and valid and self._scorable():
            grade = self._grader.grade_answer(case, case.expected)
            if grade.outcome != "correct":
                failed = ", ".join(name for name in self._grading.score if not grade.checks[name])
                yield Finding(where, f"the expected answer itself fails the check {failed}")

    def _check_answer(
        self, case: Case, right: Any, where: str, what: str
    ) -> Generator[Finding, None, bool]:
        """Returns whether a model could give it as it is."""
        text = dumps(right)
        if text in self._sound:
            return self._sound[text]
        self.checks |= dict.fromkeys(self._grader.field_names(case.but(expected=right)))
        violations = self._schema.violations(right) if self._schema else []
        problems = [
            f"{what} breaks the schema at {location(v)}: {v.message[:200]}{_hint(v)}"
            for v in violations
            if not self._excused(v)
        ]
        problems += self._unreachable(right, what)
        yield from (Finding(where, problem) for problem in problems)
        valid = not (violations or self.has_patterns)
        if not problems and len(self._sound) < _REMEMBERED and len(text) < 1000:
            self._sound[text] = valid
        return valid

    def contradiction(self, first: Case, case: Case, where: str) -> Iterator[Finding]:
        """None if some answer that is right for one of them is right for both."""
        for one, another in ((first, case), (case, first)):
            known = set(map(dumps, self._grader.right_answers(another)))
            for right in self._grader.right_answers(one):
                if dumps(right) in known or not self._grader.differences(another, right):
                    return
        other = f"case {first.id}, which has the same input,"
        for found in self._differences(case, first.expected, where, other):
            if self._suite.settings.allow_duplicates:
                yield replace(found, severity="warning")
            else:
                yield replace(found, problem=f"{found.problem}. {_ALLOW}")

    def _scorable(self) -> bool:
        return self.checks.keys() >= set(self._grading.score)

    def _differences(self, case: Case, answer: Any, where: str, who: str) -> Iterator[Finding]:
        if self._schema is None:
            answer = as_free_text(answer, self._grading)
        for difference in self._grader.differences(case, answer)[:3]:
            here, there = ("nothing" if v is ABSENT else brief(v) for v in difference.values)
            what = difference.path or "the answer"
            yield Finding(where, f"{what} is {here} here, but {who} has {there}")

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
        if violation.instance in ("", [], None) and ".".join(path) in self._grading.blank:
            return True
        if violation.instance is None and place.rule.absent and path:
            return not self._shape_at(path[:-1]).innermost.requires(path[-1])
        if place.rule.compare == "contains" and violation.validator in ("minItems", "contains"):
            return True
        stands_in = place.rule.compare in ("contains", "regex", "date")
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
        return next((place for place in walk(self._grading, answer) if place.is_leaf), None)

    def _unreachable(self, expected: Any, whole: str) -> Iterator[str]:
        """Why the grading rules cannot be applied to this answer, or no reply could match it."""
        grading, containers = self._grading, set()
        spelled = expected if self._schema else as_free_text(expected, grading)
        for field, rule, value in graded_values(expected, grading):
            self.fields.add(field)
            inherited = bool(field) and field not in grading.fields
            if isinstance(value, list | dict):
                containers |= set() if inherited else {field}
            elif value is not None and not (rule.compare.endswith("set") and field in containers):
                value = value if field or containers else spelled
                if why := _unusable(value, rule, inherited):
                    yield f"{field or whole} is {brief(value)}, {why}"
        if self._schema or grading.score or not isinstance(expected, str):
            return
        reads_all = not grading.extract and grading.compare in (
            "exact",
            "text",
            "contains",
            "regex",
        )
        if not expected.strip() and reads_all:
            yield f"{whole} is empty, and an empty reply is never correct"
        elif expected != expected.strip() and grading.compare == "exact":
            yield f"no reply can match {brief(expected)}: replies lose the blanks around them"


def _hint(violation: ValidationError) -> str:
    by_words = violation.validator == "pattern" and r"\w" in repr(violation.validator_value)
    if by_words and not str(violation.instance).isascii():
        return r". In a schema, \w is ASCII only; \p{L} is any letter"
    return ""


def _unusable(value: Any, rule: FieldRule, inherited: bool) -> str | None:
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


def _rules(grading: Grading) -> dict[str, FieldRule]:
    return {"the answer": grading, **grading.fields}


def _text_errors(case: Case, where: str) -> Iterator[Finding]:
    if is_blank(case.input):
        yield Finding(where, "its text is empty, so there is nothing to measure")
    elif not likelihood.is_size(case.expected):
        yield Finding(where, 'a text expects only its size, such as {"words": 2, "bytes": 11}')


def _method_errors(suite: Suite) -> Iterator[Finding]:
    """Log-probabilities are not compared by any rule, and none may be set and then ignored."""
    grading, method = suite.config.grading, suite.settings.method
    for key in grading.model_dump(exclude_defaults=True, exclude={"score", "baseline"}):
        yield Finding(_GRADING, f"{key} is for written answers, and method = {method} has none")
    if suite.rules and suite.rules.get("assess"):
        yield Finding(
            "rules.py", f"assess() is for written answers, and method = {method} has none"
        )
    if method == "perplexity" and grading.score:
        yield Finding(_GRADING, "perplexity has no checks, so `score` can name none")
    elif grading.score not in ([], *([check] for check in likelihood.CHECKS)):
        yield Finding(_GRADING, 'with likelihood, score is ["acc"] or ["acc_norm"]')


def _grading_errors(suite: Suite, answers: _Answers) -> Iterator[Finding]:
    grading, shape = suite.config.grading, Shape(suite.schema)
    for name in grading.fields:
        if suite.schema is None:
            yield Finding(_GRADING, f"without a schema.json, the answer has no field '{name}'")
        elif name not in answers.fields and shape.at(name) is None:
            known = sorted({*shape.fields, *answers.fields} - {""})
            yield Finding(_GRADING, f"the answer has no field '{name}' ({suggest(name, known)})")
    for name, rule in _rules(grading).items():
        if (rule.tolerance or rule.relative_tolerance) and rule.compare != "number":
            yield Finding(_GRADING, f'the tolerance of {name} needs compare = "number" beside it')
        if rule.day_first is not None and rule.compare != "date":
            yield Finding(_GRADING, f'day_first of {name} needs compare = "date" beside it')
    if grading.absent and suite.schema is None:
        yield Finding(_GRADING, "absent is for an answer's fields, and there is no schema.json")
    if grading.partial_credit and grading.compare == "ignore":
        yield Finding(_GRADING, "partial_credit counts what is compared, and nothing is")
    shows_expected = suite.config.shots.show == "expected" and not suite.config.resolved
    if answers.has_patterns and suite.shots and shows_expected:
        advice = 'Give each shot a rationale, and set show = "rationale" under [shots]'
        yield Finding(_GRADING, f"a shot would show a pattern as its answer. {advice}")
    if ignored := ignored_keywords(suite.schema or {}):
        problem = f"the draft that its $schema names gives no meaning to {ignored}"
        yield Finding(
            "schema.json", f"{problem}. Name a later one, or remove that", severity="warning"
        )
    for name in grading.score:
        if name not in answers.checks:
            hint = suggest(name, list(answers.checks))
            yield Finding("rules.py", f"SCORE names no check '{name}' ({hint})")
    if grading.extract and suite.schema is not None:
        yield Finding(_GRADING, "extract reads free text, and the suite has a schema.json")
    if grading.score_unfinished and suite.schema is not None:
        yield Finding(
            _GRADING, "score_unfinished is for free text, and the suite has a schema.json"
        )
    if not answers.fields and not grading.score and grading.compare == "ignore":
        yield Finding(_GRADING, "nothing is compared, so every answer would be correct")
