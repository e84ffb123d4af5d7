"""Everything that can be said of a suite without a model."""

from collections.abc import Iterator

from harness.documents import brief
from harness.errors import Finding
from harness.suite.load import cases_file
from harness.suite.model import Suite
from harness.suite.rules import RulesError
from harness.suite.text import WESTERN, encoding_of
from harness.verify.advice import case_advice, note
from harness.verify.fitness import schema_advice
from harness.verify.leaks import leaks
from harness.verify.lint import suite_errors


def suite_findings(suite: Suite) -> Iterator[Finding]:
    yield from suite_errors(suite)
    yield from leaks(suite)
    yield from _assumed_encoding(suite)
    yield _interpreter_coverage(suite)
    yield from schema_advice(suite)
    yield from case_advice(suite)


def _assumed_encoding(suite: Suite) -> Iterator[Finding]:
    if suite.folder is None:
        return
    paths = [suite.folder / suite.config.prompt.instructions]
    cases = cases_file(suite.folder, suite.config, suite.selection, suite.rules)
    if cases and not suite.config.cases.encoding and not cases.suffix.lower().startswith(".xls"):
        paths.append(cases)
    for path in paths:
        if encoding_of(path) == WESTERN:
            yield note(path.name, "it is not UTF-8, and was read as Windows-1252")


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
    text = f"{len(suite.cases) - len(skipped):,} were held against expected() in rules.py"
    if skipped:
        text += f"; {len(skipped):,} not checked: {brief(skipped, 200)}"
    return note("expected answers", text)
