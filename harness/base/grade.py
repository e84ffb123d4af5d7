"""A grade as it is stored."""

from harness.base.documents import Model
from harness.core.grader import Outcome


class Grade(Model):
    outcome: Outcome
    checks: dict[str, bool]
    labels: list[str]
    measures: dict[str, int | float] = {}
    reason: str | None = None  # why there is no answer to compare
