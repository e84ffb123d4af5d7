"""The model writes free text. Its answer is all of that, or what `extract` finds in it."""

from collections.abc import Iterator
from typing import Any

from harness.base.errors import Finding
from harness.core.answers import TextGrader
from harness.core.fields import canonical
from harness.core.replies import parse_text_answer
from harness.core.strict_json import brief
from harness.kinds.asking import json_asked
from harness.kinds.lint import GRADING
from harness.kinds.suite_view import Said, SuiteView
from harness.kinds.written import Written, WrittenLint

_OF_TEXT = ("exact", "text", "contains", "regex", "formula", "short_answer")


class _Lint(WrittenLint):
    def suite(self) -> Iterator[Finding]:
        for name in self._criteria.fields:
            yield Finding(GRADING, f"without a schema.json, the answer has no field '{name}'")
        if self._criteria.absent:
            yield Finding(GRADING, "absent is for an answer's fields, and there is no schema.json")
        yield from super().suite()

    def _form(self, right: Any, what: str) -> tuple[list[str], bool]:
        """It is never whole: it may be only what assess() looks for in a reply."""
        criteria = self._criteria
        if isinstance(right, str) and not criteria.score:
            if not right.strip() and not criteria.extract and criteria.compare in _OF_TEXT:
                return [f"{what} is empty, and an empty reply is never correct"], False
            if right != right.strip() and criteria.compare == "exact":
                why = "replies lose the blanks around them"
                return [f"no reply can match {brief(right)}: {why}"], False
        return [], False


class TextAnswer(Written):
    grader = TextGrader
    lint = _Lint

    def advice(self, suite: SuiteView) -> Iterator[Finding]:
        return json_asked(suite)

    def answer_key(self, suite: SuiteView, case: str, said: Said) -> str | None:
        criteria = suite.grader.criteria
        answer = parse_text_answer(said[-1], criteria, suite.quirks.first_group_only)
        if not isinstance(answer, str):
            return None
        return answer if criteria.left_to_code else canonical(answer, criteria)
