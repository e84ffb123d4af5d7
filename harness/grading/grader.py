"""The grade of a case's generations: built-in field checks, then what rules.py adds."""

from collections.abc import Sequence
from typing import Any, Literal

from harness.base.cases import Case
from harness.base.deadline import deadline
from harness.base.documents import Model, dumps, suggest
from harness.base.errors import BadInput
from harness.base.generation import Generation
from harness.base.grade import Grade as Grade
from harness.grading import lenient, likelihood, parse
from harness.grading.checks import FieldChecks
from harness.grading.fields import as_free_text, credit, differences, rules_of
from harness.grading.parse import Unparsed, parse_json_answer, parse_text_answer
from harness.grading.places import Place
from harness.schema.validation import AnswerSchema
from harness.suite.model import Suite
from harness.suite.rules import RulesError

Outcome = Literal["correct", "wrong", "malformed", "refused", "truncated", "measured"]
PARTIAL_CREDIT = "partial_credit"
_LENIENT = "right_if_lenient"
_DECIMALS = 6


class Assessment(Model):
    """What assess() in rules.py returns."""

    checks: dict[str, bool] = {}
    labels: list[str] = []
    measures: dict[str, int | float] = {}


class Grader:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._grading, self._rules = suite.config.grading, rules_of(suite)
        schemas = (schema for schema in suite.step_schemas if schema is not None)
        self._schemas = [AnswerSchema(schema, suite.grading_version) for schema in schemas]
        self._checks = FieldChecks(suite)
        # Where code decides the score, the built-in rules cannot tell what would have been right.
        by_code = set(self._grading.score) & set(self._grading.checks)
        self._forgives = suite.diagnostics > 1 and not by_code

    def grade(self, case: Case, generations: Sequence[Generation]) -> Grade:
        if self._suite.settings.method != "generate":
            return self._grade_scores(case, generations[-1])
        answer = self.answer(generations)
        if isinstance(answer, Unparsed):
            return self._unparsed(case, generations, answer)
        return self.grade_answer(case, answer, generations)

    def answer(self, generations: Sequence[Generation]) -> Any:
        """The parsed answer, with the fields of all turns joined; or Unparsed."""
        if not self._schemas:
            return parse_text_answer(generations[-1], self._suite)
        parts = list(map(parse_json_answer, generations, self._schemas))
        for part in parts:
            if isinstance(part, Unparsed):
                return part
        if len(parts) == 1:
            return parts[0]
        if not all(isinstance(part, dict) for part in parts):
            return Unparsed("malformed", "schema_violation", "a turn's answer is not an object")
        # Last turn first: a later turn cannot replace what an earlier one committed to.
        return {key: value for part in reversed(parts) for key, value in part.items()}

    def right_answers(self, case: Case) -> list[Any]:
        """The expected answer and then the accepted ones, as they are compared."""
        right = case.right_answers
        return right if self._schemas else [as_free_text(each, self._grading) for each in right]

    def differences(self, case: Case, answer: Any) -> list[Place]:
        """From the nearest right answer: one that scores, then the one with the fewest."""
        found = [differences(right, answer, self._rules) for right in self.right_answers(case)]
        if len(found) == 1:
            return found[0]

        def distance(wrong: list[Place]) -> tuple[bool, int]:
            checks = self._checks.results(case, wrong)
            return not all(checks.get(name, True) for name in self._grading.score), len(wrong)

        return min(found, key=distance)

    def field_names(self, case: Case) -> list[str]:
        return self._checks.names(case)

    def grade_answer(
        self, case: Case, answer: Any, generations: Sequence[Generation] = ()
    ) -> Grade:
        wrong = self.differences(case, answer)
        checks = self._checks.results(case, wrong)
        added = self._assess(case, answer)
        labels = list(added.labels)
        if wrong and all(checks.values()):
            labels.append("extra_field")
        checks |= added.checks
        correct = self._scores(checks) if self._grading.score else not wrong
        # Without `extract`, any prose is an answer; a wrong one may still be a parse.refusal.
        declined = None
        if not (
            correct or self._schemas or self._grading.extract or self._grading.score_unfinished
        ):
            declined = parse.refusal(answer)
        if declined:
            return self._unparsed(case, [], declined)
        if wrong and not correct and self._right_undecorated(case, answer, generations):
            labels.append(_LENIENT)
        measures = {name: round(value, _DECIMALS) for name, value in added.measures.items()}
        if self._grading.partial_credit:
            share = max(credit(right, answer, self._rules) for right in self.right_answers(case))
            measures[PARTIAL_CREDIT] = min(round(share, _DECIMALS), 0.999999 if wrong else 1.0)
        return Grade(
            outcome="correct" if correct else "wrong",
            checks=checks,
            labels=sorted(set(labels)),
            measures=measures,
        )

    def _grade_scores(self, case: Case, generation: Generation) -> Grade:
        suite = self._suite
        scored = likelihood.scores(suite, case, generation)
        if scored and suite.settings.method == "likelihood":
            right = case.right_answers
            checks = {
                n: likelihood.chosen(suite, case, scored, n) in right for n in likelihood.CHECKS
            }
            correct = checks[likelihood.deciding_check(suite)]
            return Grade(outcome="correct" if correct else "wrong", checks=checks, labels=[])
        if not (scored and likelihood.is_size(case.expected)):
            return self._unparsed(case, [], likelihood.UNSCORED)
        measures = {"logprob": round(scored[0].logprob, _DECIMALS), "tokens": scored[0].tokens}
        measures |= {size: case.expected[size] for size in likelihood.SIZES}
        return Grade(outcome="measured", checks={}, labels=[], measures=measures)

    def _scores(self, checks: dict[str, bool]) -> bool:
        for name in self._grading.score:
            if name not in checks and not self._suite.lacks_rules:
                raise RulesError(f"SCORE names no check '{name}' ({suggest(name, list(checks))}).")
        return all(checks.get(name, True) for name in self._grading.score)

    def _assess(self, case: Case, answer: Any) -> Assessment:
        rules = self._suite.rules
        if rules is None or not rules.get("assess"):
            return Assessment()
        where = f"assess() in rules.py on case {case.id}"
        result = rules.call("assess", f"case {case.id}", case.plain(), answer)
        try:
            added = Assessment.parse(result, where)
        except BadInput as error:
            raise RulesError(str(error)) from None
        # Declared names let an unparsed answer fail every check, so no denominator shrinks.
        if added.checks.keys() != set(self._grading.checks):
            raise RulesError(
                f"{where} returned the checks {dumps(list(added.checks))}. It must return "
                f"exactly those in CHECKS, which is {dumps(self._grading.checks)}."
            )
        if taken := added.checks.keys() & set(self.field_names(case)):
            raise RulesError(f"{where}: the check '{min(taken)}' has a field's name. Rename it.")
        if self._grading.partial_credit and PARTIAL_CREDIT in added.measures:
            raise RulesError(f"{where}: the measure '{PARTIAL_CREDIT}' is built in. Rename it.")
        return added

    def _unparsed(self, case: Case, generations: Sequence[Generation], why: Unparsed) -> Grade:
        labels = [why.label]
        if why.label in ("code_fence", "extra_text") and self._right_inside(case, generations):
            labels.append(_LENIENT)
        if why.label == "no_answer" and self._right_undecorated(case, why, generations):
            labels.append(_LENIENT)
        return Grade(
            outcome=why.outcome,
            checks=dict.fromkeys([*self.field_names(case), *self._grading.checks], False),
            labels=sorted(labels),
            measures={PARTIAL_CREDIT: 0.0} if self._grading.partial_credit else {},
            reason=why.reason,
        )

    def _right_inside(self, case: Case, generations: Sequence[Generation]) -> bool:
        texts = (parse.embedded_json(generation.text) or "" for generation in generations)
        answer = self.answer([Generation(text=text, finish="stop") for text in texts])
        return not isinstance(answer, Unparsed) and not self.differences(case, answer)

    def _right_undecorated(
        self, case: Case, answer: Any, generations: Sequence[Generation]
    ) -> bool:
        if not self._forgives:
            return False
        readings, free_text = [answer], not self._schemas
        if free_text and generations:  # decoration may also have led `extract` astray
            bare = lenient.undecorated(generations[-1].text)
            readings.append(self.answer([Generation(text=bare, finish="stop")]))
        for reading in (each for each in readings if not isinstance(each, Unparsed)):
            for right in self.right_answers(case):
                wrong = differences(right, reading, self._rules)
                with deadline("An expected pattern"):
                    if all(lenient.forgiven(at, free_text, case.choices) for at in wrong):
                        return True
        return False
