"""The grade of a case's replies: read the answer, compare it, then add what rules.py says.

A grader does no I/O and knows no suite: all that it needs is handed to it. Each kind of answer has
a subclass, which says how an answer is read and which checks it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, ClassVar, Generic, Literal, Protocol, TypeVar

from harness.core.fields import credit, differences
from harness.core.languages import Detector, languages_of
from harness.core.ngrams import NgramDetector
from harness.core.places import Criteria, Place, TextQuirks
from harness.core.replies import RESPONSE_CHARS, Reply, Unparsed, Validator
from harness.core.strict_json import JsonObject, as_text
from harness.core.unthought import without_thoughts

Outcome = Literal["correct", "wrong", "malformed", "refused", "truncated", "measured"]
WHOLE_ANSWER = "answer"  # the one check of an answer that is not an object
PARTIAL_CREDIT = "partial_credit"
LENIENT = "right_if_lenient"
DECIMALS = 6

G = TypeVar("G")  # a grade, in the type that the caller wants it


class GradingQuirks(TextQuirks, Protocol):
    """What old versions did otherwise. legacy/quirks.py says what each one means."""

    @property
    def drops_bracketed_rules(self) -> bool: ...
    @property
    def dots_enclose(self) -> bool: ...
    @property
    def first_group_only(self) -> bool: ...
    @property
    def python_patterns(self) -> bool: ...
    @property
    def ignores_draft(self) -> bool: ...
    @property
    def json_as_text(self) -> bool: ...
    @property
    def grades_later_thoughts(self) -> bool: ...
    @property
    def loose_formats(self) -> bool: ...
    @property
    def checks_absent_fields(self) -> bool: ...
    @property
    def no_lenient_label(self) -> bool: ...


class Question(Protocol):
    """What is graded of a case."""

    @property
    def input(self) -> Any: ...
    @property
    def expected(self) -> Any: ...
    @property
    def right_answers(self) -> list[Any]: ...
    @property
    def choices(self) -> list[str] | None: ...
    @property
    def tools(self) -> list[JsonObject] | None: ...


@dataclass(frozen=True, kw_only=True)
class Grader(ABC, Generic[G]):
    criteria: Criteria
    quirks: GradingQuirks
    schema: JsonObject | None
    validators: Sequence[Validator]  # one for each turn that has a schema
    fills_blank: bool  # the choices stand for a blank in the prompt
    nested: Callable[[Any], Iterable[str]]  # the checks of fields within an expected answer's own
    # For a case, its answer and its built-in checks: the checks, labels and measures of rules.py.
    assess: Callable[[Any, Any, dict[str, bool]], JsonObject]
    new_grade: Callable[..., G]  # takes a grade's stored keys
    language_tables: JsonObject | None = None

    # The checks that it has in any suite. A case may lack some, and then the score skips those.
    CHECKS: ClassVar[tuple[str, ...]] = ()
    # Checks that count the parts of answers: a name, and the measures that sum to passed and total.
    RATIOS: ClassVar[tuple[tuple[str, str, str], ...]] = ()

    @abstractmethod
    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        """The answer in the replies of all turns; or Unparsed."""

    @cached_property
    def detect(self) -> Detector:
        return NgramDetector(self.language_tables) if self.language_tables else languages_of

    def last_reply(self, case: Question, replies: Sequence[Reply]) -> Reply:
        """Without its thoughts, so that no draft in one can score."""
        reply = replies[-1]
        if self.quirks.grades_later_thoughts or len(reply.text) > RESPONSE_CHARS:
            return reply
        text = without_thoughts(reply.text, str(case.right_answers))
        if text == reply.text:
            return reply
        said = {"text": text, "finish": reply.finish, "thinking": reply.thinking or reply.text}
        return SimpleNamespace(**said, choices=None, tool_calls=reply.tool_calls)

    def field_names(self, case: Question) -> list[str]:
        """Its built-in checks."""
        return list(self.CHECKS)

    def right_answers(self, case: Question) -> list[Any]:
        """The expected answer and then the accepted ones, as they are compared."""
        return case.right_answers

    def grade(self, case: Question, replies: Sequence[Reply]) -> G:
        answer = self.answer(case, replies)
        if isinstance(answer, Unparsed):
            return self.grade_unparsed(case, answer, replies)
        return self.grade_answer(case, answer, replies)

    def grade_answer(self, case: Question, answer: Any, replies: Sequence[Reply] = ()) -> G:
        wrong = self.differences(case, answer)
        checks = self._checks(case, wrong)
        added = self.assess(case, answer, checks)
        labels = set(added.get("labels", ()))
        if wrong and all(checks.values()):
            labels.add("extra_field")
        checks |= added.get("checks", {})
        correct = self._passes(checks) if self.criteria.score else not wrong
        if not correct and (declined := self._declined(answer)):
            return self.grade_unparsed(case, declined)
        if wrong and not correct and self._right_if_lenient(case, answer, replies):
            labels.add(LENIENT)
        measures = {name: round(n, DECIMALS) for name, n in added.get("measures", {}).items()}
        if self.criteria.partial_credit:
            criteria = self._applied_to(case)
            share = max(credit(right, answer, criteria) for right in self.right_answers(case))
            measures[PARTIAL_CREDIT] = min(round(share, DECIMALS), 0.999999 if wrong else 1.0)
        outcome = "correct" if correct else "wrong"
        return self.new_grade(
            outcome=outcome, checks=checks, labels=sorted(labels), measures=measures
        )

    def grade_unparsed(self, case: Question, why: Unparsed, replies: Sequence[Reply] = ()) -> G:
        """It fails every check, so that no denominator shrinks."""
        labels = [why.label, LENIENT] if self._right_if_lenient(case, why, replies) else [why.label]
        return self.new_grade(
            outcome=why.outcome,
            checks=dict.fromkeys([*self.field_names(case), *self.criteria.checks], False),
            labels=sorted(labels),
            measures={PARTIAL_CREDIT: 0.0} if self.criteria.partial_credit else {},
            reason=why.reason,
        )

    def differences(self, case: Question, answer: Any) -> list[Place]:
        """From the nearest right answer: one that scores, then the one with the fewest."""
        criteria = self._applied_to(case)
        found = [differences(right, answer, criteria) for right in self.right_answers(case)]
        if len(found) == 1:
            return found[0]
        return min(found, key=lambda at: (not self._passes(self._checks(case, at)), len(at)))

    @cached_property
    def _applied(self) -> Criteria:
        """The criteria by which answers are compared."""
        if not self.quirks.drops_bracketed_rules:
            return self.criteria
        kept = {name: rule for name, rule in self.criteria.fields.items() if not name.endswith("]")}
        return replace(self.criteria, fields=kept)

    def _applied_to(self, case: Question) -> Criteria:
        if all(rule.compare != "short_answer" for rule in self.criteria.rules):
            return self._applied
        return replace(self._applied, question=as_text(case.input).replace("\\n", " "))

    def _passes(self, checks: dict[str, bool]) -> bool:
        return all(checks.get(name, True) for name in self.criteria.score)

    def _checks(self, case: Question, wrong: list[Place]) -> dict[str, bool]:
        return dict.fromkeys(self.field_names(case), not wrong)

    def _declined(self, answer: Any) -> Unparsed | None:
        """Why an answer that is not correct is no answer at all, if so."""
        return None

    def _right_if_lenient(self, case: Question, answer: Any, replies: Sequence[Reply]) -> bool:
        """Whether a wrong or Unparsed answer would be right to a reader who forgives its form."""
        return False
