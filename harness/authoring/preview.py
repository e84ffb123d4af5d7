"""A suite's first case, as the model and the grader will see it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.base.errors import BadInput
from harness.base.generation import Request
from harness.suite.load import FaultyRows, load_suite
from harness.suite.model import Suite


@dataclass(frozen=True)
class Preview:
    case: str
    request: Request
    expected: Any
    accept: list[Any]  # other right answers


def preview(folder: str | Path) -> Preview:
    """A suite's first usable case as it is sent and graded.

    It has `case`, `request`, `expected` and `accept`. `check` lists the cases that are passed over.
    """
    try:
        suite = load_suite(Path(folder))
    except FaultyRows as faulty:
        if not (faulty.rest and faulty.rest.cases):
            raise
        suite = faulty.rest
    return first_case(suite)


def first_case(suite: Suite) -> Preview:
    errors = []
    for case in suite.cases:
        try:
            return Preview(case.id, suite.request(case), case.expected, case.accept or [])
        except BadInput as error:
            errors.append(error)
    raise errors[0]
