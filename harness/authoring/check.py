"""Everything that can be said of a suite without a model."""

from collections.abc import Iterator

from harness.authoring.advice import case_advice, note
from harness.authoring.fitness import schema_advice
from harness.authoring.leaks import leaks
from harness.authoring.lint import suite_errors
from harness.base.errors import Finding
from harness.core.strict_json import brief
from harness.suite.model import Suite
from harness.suite.rules import RulesError


def suite_findings(suite: Suite) -> Iterator[Finding]:
    yield from suite_errors(suite)
    for name, encoding in suite.encodings.items():
        yield note(name, f"it is not Unicode, and was read as {encoding}")
    if unused := sorted(suite.unused_columns):
        yield note("cases", f"these columns are not used: {brief(unused, 300)}")
    if "expected" in suite.kind.takes:
        yield from leaks(suite)
        yield _interpreter_coverage(suite)
    yield from schema_advice(suite)
    yield from case_advice(suite)


def _interpreter_coverage(suite: Suite) -> Finding:
    rules = suite.rules
    if not (rules and rules.get("expected")):
        return note("expected answers", "not checked against an interpreter: the suite has none")
    skipped = []
    for case in suite.cases:
        try:
            if rules.call("expected", f"case {case.id}", case.plain()) is NotImplemented:
                skipped.append(case.id)
        except RulesError:
            skipped.append(case.id)  # already an error
    text = f"{len(suite.cases) - len(skipped):,} were checked against expected() in rules.py"
    if skipped:
        text += f"; {len(skipped):,} not checked: {brief(skipped, 200)}"
    return note("expected answers", text)
