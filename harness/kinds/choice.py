"""Each choice is scored as what follows the prompt, and the likeliest is the answer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import exp, fsum
from typing import Any, cast

from harness.base.cases import Case
from harness.base.errors import BadInput, Finding
from harness.base.generation import Generation, Message, Scored
from harness.core.grader import WHOLE_ANSWER
from harness.core.scores import ChoiceGrader
from harness.core.strict_json import as_text
from harness.kinds import labels
from harness.kinds.headline import Figures
from harness.kinds.kind import Words
from harness.kinds.lint import GRADING, is_blank
from harness.kinds.scoring import Scoring, ScoringLint
from harness.kinds.suite_view import Said, SchemaOrNone, SuiteView


class _Lint(ScoringLint):
    def suite(self) -> Iterator[Finding]:
        yield from super().suite()
        if list(self._criteria.score) not in ([], *([check] for check in ChoiceGrader.CHECKS)):
            yield Finding(GRADING, 'with likelihood, score is ["acc"] or ["acc_norm"]')


class Choice(Scoring):
    method = "likelihood"
    grader = ChoiceGrader
    lint = _Lint
    words = Words(
        prompt="prompt with its longest choice",
        passages="choices",
        step="choice",
        speed="cases/s",
        constant="taking choice",
        expected="the right choice, counted from 0",
    )
    takes = frozenset({"instructions", "blank", "expected", "own_start"})
    needs_choices = True
    kl_tokens, kl_piece = 1024, 16  # choices are short, and what they cost is their prompts
    kl_coverage = (1024, 16, 64)

    def score(self, named: list[str], published: bool) -> list[str]:
        return named or ["acc"]

    def case(self, row: Any, place: str, schema: SchemaOrNone, stored: bool = False) -> Case:
        case = Case.parse(row, place)
        if case.choices is None:
            raise BadInput("method = likelihood scores its `choices`, and it has none")
        return labels.marked(case, case.choices, int)

    def texts(self, case: Case) -> int:
        return len(case.choices or ())

    def answer_text(self, case: Case) -> str:
        return as_text(self.spelled(case, case.expected))

    def request(self, suite: SuiteView, case: Case, messages: list[Message]) -> dict[str, Any]:
        """A chat template ends where the answer starts. Bare text needs a space before it."""
        gap, choices = "" if suite.settings.chat else " ", case.choices or []
        if not (blank := suite.blank):
            return {"messages": messages, "choices": [gap + c for c in choices], "ending": None}
        *earlier, last = messages
        after = suite.opening(case)[-1].content.partition(blank)[2]
        cut = last.but(content=last.content.removesuffix(blank + after))
        ending = (gap and suite.gap_after_blank(case)) + after.strip()
        return {"messages": [*earlier, cut], "choices": choices, "ending": ending}

    def opens(self, suite: SuiteView) -> bool:
        """A template may show just one field of an input."""
        if suite.settings.chat or suite.settings.shots:
            return False
        inputs = (case.input for case in suite.cases)
        fields = (each.values() if isinstance(each, dict) else [each] for each in inputs)
        return any(is_blank(field) for each in fields for field in each)

    def answer_key(self, suite: SuiteView, case: str, said: Said) -> str | None:
        chosen = suite.grader.answer(suite.cases[case], said)
        return str(chosen) if isinstance(chosen, int) else None

    def view(self, suite: SuiteView, case: Case, said: Said) -> dict[str, Any]:
        if not (scored := _grader(suite).scores(case, said[-1])):
            return {"choices": []}
        chosen, right = _grader(suite).chosen(case, scored), case.right_answers
        parts = zip(case.choices or (), scored, shares(scored), strict=True)
        choices = [
            {"text": text, **each.plain(), "share": round(share, 6)}
            | {"chosen": index == chosen, "expected": index in right}
            for index, (text, each, share) in enumerate(parts)
        ]
        wrong = {"path": WHOLE_ANSWER, "expected": case.expected, "observed": chosen}
        return {
            "answer": chosen,
            "choices": choices,
            "differences": [] if chosen in right else [wrong],
        }

    def columns(self, suite: SuiteView, case: Case, generation: Generation) -> dict[str, Any]:
        scored = _grader(suite).scores(case, generation)
        return {
            "choices": case.choices,
            "chosen": scored and _grader(suite).chosen(case, scored),
            "logprobs": scored and [each.logprob for each in scored],
        }

    def margins(self, suite: SuiteView, case: str, said: Said) -> list[float]:
        """By how many nats each other choice would have to move for the score to pick it."""
        grader, asked = _grader(suite), suite.cases[case]
        if not (scored := grader.scores(asked, said[-1])):
            return []
        check, best = grader.deciding_check, grader.chosen(asked, scored)
        ranked = grader.merits(asked, scored, check)
        nat = grader.merits(asked, [each.but(logprob=-1.0) for each in scored], check)
        others = (n for n in range(len(ranked)) if n != best)
        return [(ranked[n] - ranked[best]) / min(nat[n], nat[best]) for n in others]

    def spelled(self, case: Case, answer: Any) -> Any:
        return case.choices[answer] if case.choices else answer

    def closed_fields(self, suite: SuiteView) -> dict[str, labels.Closed]:
        return labels.of_indexes(suite)

    def baselines(self, suite: SuiteView) -> dict[str, Any]:
        right = (case.right_answers for case in suite.cases)
        counts = Counter(n for indexes in right for n in {i for i in indexes if isinstance(i, int)})
        best = max(sorted(counts), key=counts.__getitem__, default=0)
        answer = {"passed": counts[best], "total": len(suite.cases), "value": best}
        return {"answer": answer, "fields": {}}

    def work(self, figures: Figures, tokens: float | None, answered: int | None) -> float | None:
        return figures.score.total if figures.score else answered

    def method_sentences(self, suite: SuiteView) -> Iterator[str]:
        length = " for its length" if _grader(suite).deciding_check == "acc_norm" else ""
        yield (
            f"No text is generated. In a context of {suite.settings.context} tokens, the model "
            f"gives each choice a log-probability, and the likeliest{length} is its answer."
        )


def shares(scored: Sequence[Scored]) -> list[float]:
    """Each choice's part of the probability that the model gave to all of them."""
    top = max(each.logprob for each in scored)
    weights = [exp(each.logprob - top) for each in scored]
    total = fsum(weights)
    return [weight / total for weight in weights]


def _grader(suite: SuiteView) -> ChoiceGrader[Any]:
    return cast("ChoiceGrader[Any]", suite.grader)
