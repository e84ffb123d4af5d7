"""What is wrong with a suite, before any model runs."""

from collections.abc import Iterator

from harness.errors import Finding
from harness.suite.model import Suite


def suite_errors(suite: Suite) -> Iterator[Finding]:
    """The findings that stop `freeze`, `run` and `grade`."""
    seen = set()
    for place, case in zip(suite.cases.places, suite.cases, strict=True):
        if case.id in seen:
            yield Finding(place, f"the id '{case.id}' is used twice")
        seen.add(case.id)
