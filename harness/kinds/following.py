"""The model writes freely, and its reply must follow instructions that a program can check."""

from collections.abc import Iterator
from typing import Any

from harness.base.cases import Case
from harness.base.documents import suggest
from harness.base.errors import BadInput, Finding
from harness.base.generation import Method, Settings
from harness.core.following import InstructionsGrader, follows
from harness.core.replies import Unparsed
from harness.kinds.instruction_cases import spelled, standard_instructions
from harness.kinds.instruction_findings import difference
from harness.kinds.kind import Kind
from harness.kinds.lint import GRADING, Lint
from harness.kinds.suite_view import Said, SchemaOrNone, SuiteView

_TAKEN = {"compare", "extract", "score_unfinished", "score", "checks", "labels", "as_written"}
_TAKEN |= {"languages"}


class _Lint(Lint):
    def case(self, case: Case, where: str) -> Iterator[Finding]:
        for each in case.expected:
            given = each["arguments"]
            if given.get("nth_paragraph", 0) > given.get("num_paragraphs", 0):
                problem = "its nth_paragraph is beyond its num_paragraphs"
                yield Finding(where, f"no reply can follow `{spelled(each)}`: {problem}")

    def contradiction(self, first: Case, case: Case, where: str) -> Iterator[Finding]:
        """One reply may follow both lists."""
        return iter(())

    def suite(self) -> Iterator[Finding]:
        suite, rule = self._suite, 'compare = "instructions"'
        if suite.schema is not None:
            yield Finding("schema.json", f"{rule} is for free text, so remove this file")
        for key in suite.grading.model_dump(exclude_defaults=True, exclude=_TAKEN):
            yield Finding(GRADING, f"{key} has no use beside {rule}. Remove it")
        if suite.shows_expected:
            advice = 'Give each shot a reply as its rationale, and set show = "rationale"'
            yield Finding("suite.toml [shots]", f"a shot has no answer to show. {advice}")
        checks = [*self._grader.CHECKS, *self._criteria.checks]
        for name in self._criteria.score:
            if name not in checks:
                problem = f"score names no check of a whole reply: '{name}'"
                yield Finding(GRADING, f"{problem} ({suggest(name, checks)})")


class Following(Kind):
    grader = InstructionsGrader
    lint = _Lint
    forms = ("instructions",)
    takes = frozenset({"instructions", "schema"})  # a schema only so that lint can refuse it

    def fits(self, method: Method, schema: SchemaOrNone) -> bool:
        return True

    def refuse(self, settings: Settings) -> None:
        if settings.method != self.method:
            raise BadInput('compare = "instructions" needs method = generate.')

    def case(self, row: Any, place: str, schema: SchemaOrNone, stored: bool = False) -> Case:
        case = Case.parse(row, place)
        if case.choices or case.accept:
            raise BadInput("a case with instructions to follow takes no `choices` or `accept`")
        # A stored case is read too, since its names and arguments go to functions.
        return case.but(expected=standard_instructions(case.expected))

    def answer_text(self, case: Case) -> str:
        return ""

    def spelled(self, case: Case, answer: Any) -> Any:
        return list(map(spelled, answer)) if isinstance(answer, list) else answer

    def view(self, suite: SuiteView, case: Case, said: Said) -> dict[str, Any]:
        answer = suite.grader.answer(case, said)
        if isinstance(answer, Unparsed):
            return {}
        detect = suite.grader.detect
        broken = (each for each in case.expected if not follows(answer, each, detect))
        found = [difference(each, answer, detect) for each in broken]
        return {"answer": answer, "differences": found}

    def method_sentences(self, suite: SuiteView) -> Iterator[str]:
        yield from self.decoding_sentences(suite.settings)
        score = " and ".join(suite.grader.criteria.score or ["prompt_strict"])
        yield (
            "Each reply is held, unrepaired, to its case's instructions by the harness's own "
            f"checks, which follow IFEval's. It is correct if it passes {score}."
        )
        if tables := suite.grader.language_tables:
            yield " ".join(["Languages are told by n-gram tables.", *tables["notices"][:1]])
