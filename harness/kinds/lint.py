"""What would make a suite's score unsound, as far as that depends on its kind."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from harness.base.cases import Case
from harness.base.errors import Finding
from harness.core.places import ABSENT
from harness.core.strict_json import brief, dumps
from harness.kinds.suite_view import SuiteView

GRADING = "suite.toml [grading]"
_ALLOW = "To keep both as they were published, set allow_duplicates = true under [settings]"


class Lint:
    """For one pass: `case` for each case, and then `suite`."""

    def __init__(self, suite: SuiteView) -> None:
        self._suite, self._grader, self._criteria = suite, suite.grader, suite.grader.criteria

    def case(self, case: Case, where: str) -> Iterator[Finding]:
        return iter(())

    def suite(self) -> Iterator[Finding]:
        return iter(())

    def contradiction(self, first: Case, case: Case, where: str) -> Iterator[Finding]:
        """Of two cases with one input. None if some answer is right for both."""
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

    def _differences(self, case: Case, answer: Any, where: str, who: str) -> Iterator[Finding]:
        as_compared = self._grader.right_answers(case.but(expected=answer))[0]
        for difference in self._grader.differences(case, as_compared)[:3]:
            here, there = ("nothing" if v is ABSENT else brief(v) for v in difference.values)
            what = difference.path or "the answer"
            yield Finding(where, f"{what} is {here} here, but {who} has {there}")


def is_blank(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_blank, value.values()))
    return value is None or (isinstance(value, str) and not value.strip())
