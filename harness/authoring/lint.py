"""What would make a suite's score unsound. One pass over the cases, with no model.

Anything that merely deserves a look is in `advice`, and stops nothing.
"""

from collections.abc import Iterator
from dataclasses import replace

from harness.authoring.advice import prompt_key
from harness.authoring.damage import spoilt_answers
from harness.authoring.leaks import answer_columns
from harness.base.errors import BadInput, Finding
from harness.core.strict_json import brief
from harness.kinds.lint import is_blank
from harness.suite.model import Suite

_IF_MEANT = "If that is meant, set as_written = true under [grading]"


def _unless_meant(suite: Suite, found: Finding, remedy: str) -> Finding:
    """A published benchmark keeps its flaws, and a snapshot what its run was made with."""
    if suite.is_published or suite.config.resolved or suite.config.grading.as_written:
        return replace(found, severity="warning")
    if found.severity == "error":
        return replace(found, problem=f"{found.problem}. {remedy}. {_IF_MEANT}")
    return found


def suite_errors(suite: Suite) -> Iterator[Finding]:
    """The errors that stop `freeze`, `run` and `grade`, and a warning for each that is allowed."""
    lint, expects = suite.kind.lint(suite), "expected" in suite.kind.takes
    places: dict[str, str] = {}
    askers: dict[bytes, str] = {}
    pairs: dict[str, list[str]] = {}
    for place, case in zip(suite.cases.places, suite.cases, strict=True):
        doubled = case.id in places
        if doubled:
            yield Finding(place, f"the id '{case.id}' is used twice, first in {places[case.id]}")
        places.setdefault(case.id, place)
        if case.pair is not None:
            pairs.setdefault(case.pair, []).append(case.id)
        where = f"{place} (case {case.id})"
        for problem in spoilt_answers(suite, case) if expects else ():
            yield _unless_meant(suite, Finding(where, problem), "Correct it")
        try:
            yield from lint.case(case, where)
            key = prompt_key(suite, case)
            if key in askers:
                yield from lint.contradiction(suite.cases[askers[key]], case, where)
            elif not doubled:
                askers[key] = case.id
        except BadInput as error:
            yield Finding(where, str(error).rstrip("."))
    for leak in answer_columns(suite) if expects else ():
        yield _unless_meant(suite, leak, "Keep the answer out of the input")
    for pair, members in pairs.items():
        if len(members) > 2 or (len(members) == 1 and suite.config.subset is None):
            yield Finding(
                f"{places[members[0]]} (pair {pair})",
                f"a pair needs exactly two cases, and this has {len(members)}: {brief(members)}",
            )
    if all(is_blank(case.input) for case in suite.cases):
        yield Finding("cases", "every input is empty")
    yield from lint.suite()
