"""The graders of log-probabilities: the likeliest choice, and how likely a text is."""

from collections.abc import Sequence
from typing import Any

from harness.core.grader import DECIMALS, G, Grader, Question
from harness.core.replies import Reply, Unparsed

SIZES = ("words", "bytes")
UNSCORED = Unparsed("malformed", "no_logprobs", "it lacks a log-probability for each scored text")


class ChoiceGrader(Grader[G]):
    CHECKS = ("acc", "acc_norm")

    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        """The index of the choice that the score picks."""
        scored = self.scores(case, replies[-1])
        return self.chosen(case, scored) if scored else UNSCORED

    def grade(self, case: Question, replies: Sequence[Reply]) -> G:
        if not (scored := self.scores(case, replies[-1])):
            return self.grade_unparsed(case, UNSCORED)
        right = case.right_answers
        checks = {name: self.chosen(case, scored, name) in right for name in self.CHECKS}
        outcome = "correct" if checks[self.deciding_check] else "wrong"
        return self.new_grade(outcome=outcome, checks=checks, labels=[], measures={})

    @property
    def deciding_check(self) -> str:
        return "acc_norm" if "acc_norm" in self.criteria.score else "acc"

    def scores(self, case: Question, reply: Reply) -> Sequence[Any] | None:
        """One for each choice. None if the reply has any other number."""
        scored = reply.choices
        return scored if scored and len(scored) == len(case.choices or ()) else None

    def merits(self, case: Question, scored: Sequence[Any], check: str) -> list[float]:
        """What `check` ranks the choices by. After a blank, one ending is scored for them all."""
        if check == "acc" or self.fills_blank:
            return [each.logprob for each in scored]
        lengths = (max(1, len(choice)) for choice in case.choices or ())
        return [each.logprob / length for each, length in zip(scored, lengths, strict=True)]

    def chosen(self, case: Question, scored: Sequence[Any], check: str = "") -> int:
        """The index that `check` picks, or else the score. A tie goes to the first."""
        ranked = self.merits(case, scored, check or self.deciding_check)
        return ranked.index(max(ranked))


class PerplexityGrader(Grader[G]):
    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        """The score of the text."""
        scored = replies[-1].choices or ()
        return scored[0] if len(scored) == 1 else UNSCORED

    def grade_answer(self, case: Question, answer: Any, replies: Sequence[Reply] = ()) -> G:
        if not is_size(scored := getattr(answer, "size", None) or case.expected):
            return self.grade_unparsed(case, UNSCORED)
        measures = {"logprob": round(answer.logprob, DECIMALS), "tokens": answer.tokens}
        measures |= {size: scored[size] for size in SIZES}
        if unscored := getattr(answer, "unscored", None):
            measures |= {size: max(1, scored[size] - unscored.get(size, 0)) for size in SIZES}
        return self.new_grade(outcome="measured", checks={}, labels=[], measures=measures)


def is_size(expected: Any) -> bool:
    """Whether it is what a perplexity case expects: the words and bytes of its text."""
    return (
        isinstance(expected, dict)
        and expected.keys() == set(SIZES)
        and all(type(size) is int and 0 <= size < 2**53 for size in expected.values())
    )
