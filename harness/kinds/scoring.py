"""What choices and perplexity share: the model writes nothing, and says how likely texts are."""

from collections.abc import Iterator
from typing import Any

from harness.base.cases import Case
from harness.base.errors import BadInput, Finding
from harness.base.generation import Identity, Settings
from harness.kinds.kind import Kind
from harness.kinds.lint import GRADING, Lint
from harness.kinds.suite_view import SuiteView


class ScoringLint(Lint):
    def suite(self) -> Iterator[Finding]:
        """Log-probabilities are not compared by any rule, and none may be set and then ignored."""
        suite = self._suite
        unused = f"is for written answers, and method = {suite.settings.method} has none"
        taken = {"score", "baseline", "as_written"}
        for key in suite.grading.model_dump(exclude_defaults=True, exclude=taken):
            yield Finding(GRADING, f"{key} {unused}")
        if suite.rules and suite.rules.get("assess"):
            yield Finding("rules.py", f"assess() {unused}")


class Scoring(Kind):
    def texts(self, case: Case) -> int:
        """How many are scored."""
        return 1

    def refuse(self, settings: Settings) -> None:
        asked = [key for key in ("temperature", "thinking", "stop") if getattr(settings, key)]
        asked += settings.filters
        if settings.repeats > 1:
            asked.append("repeats")
        if asked:
            raise BadInput(f"method = {self.method} writes no text, so it takes no {asked[0]}.")

    def output_tokens(self, settings: Settings) -> int:
        return 0

    def require_text(self, what: str) -> None:
        raise BadInput(
            f"{what} holds written answers, and method = {self.method} gives "
            "log-probabilities. `harness show RUN --all --json` and `harness publish` keep those."
        )

    def has_margins(self, identity: Identity) -> bool:
        return True

    def how(self, settings: Settings) -> str:
        return f"scored by {self.method}"

    def response(self, row: dict[str, Any]) -> dict[str, Any]:
        return {"text": ""} | row

    def response_problem(
        self, suite: SuiteView, case: str, written: bool, scores: int | None
    ) -> str | None:
        if scores != (due := self.texts(suite.cases[case])):
            each = '{"logprob": -3.2, "tokens": 2}'
            return f"method = {self.method} needs `choices`: a list of {due}, each like {each}"
        return f"method = {self.method} writes no text" if written else None
