"""Each choice is scored as what follows the prompt, and the likeliest is the answer."""

from typing import Any

from harness.base.cases import Case
from harness.base.documents import as_text
from harness.base.errors import BadInput
from harness.base.generation import Message
from harness.kinds.headline import Figures
from harness.kinds.kind import Schema, Task, Words
from harness.kinds.options import marked
from harness.kinds.scoring import Scoring


class Choice(Scoring):
    method = "likelihood"
    words = Words(
        prompt="prompt with its longest choice",
        passages="choices",
        step="choice",
        speed="cases/s",
        constant="taking choice",
        expected="the right choice, counted from 0",
    )
    takes = frozenset({"instructions", "blank", "expected"})
    needs_choices = True
    kl_coverage = (1024, 16, 64)  # choices are short, and what they cost is their prompts

    def score(self, named: list[str], published: bool) -> list[str]:
        return named or ["acc"]

    def case(self, row: Any, place: str, schema: Schema, stored: bool = False) -> Case:
        case = Case.parse(row, place)
        if case.choices is None:
            raise BadInput("method = likelihood scores its `choices`, and it has none")
        return marked(case, case.choices, int)

    def texts(self, case: Case) -> int:
        return len(case.choices or ())

    def answer_text(self, case: Case) -> str:
        return as_text(self.spelled(case, case.expected))

    def request(self, suite: Task, case: Case, messages: list[Message]) -> dict[str, Any]:
        """A chat template ends where the answer starts. Bare text needs a space before it."""
        gap, choices = "" if suite.settings.chat else " ", case.choices or []
        if not (blank := suite.blank):
            return {"messages": messages, "choices": [gap + c for c in choices], "ending": None}
        *earlier, last = messages
        after = suite.opening(case)[-1].content.partition(blank)[2]
        cut = last.but(content=last.content.removesuffix(blank + after))
        return {"messages": [*earlier, cut], "choices": choices, "ending": gap + after.strip()}

    def spelled(self, case: Case, answer: Any) -> Any:
        return case.choices[answer] if case.choices else answer

    def work(
        self, figures: Figures, output_tokens: float | None, answered: int | None
    ) -> float | None:
        return figures.score.total if figures.score else answered
