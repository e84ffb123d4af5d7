"""A bundle's verify.py: checker.py, with the graders that the bundle's suites use."""

from collections.abc import Iterable
from pathlib import Path

from harness.grading.source import features, one_file
from harness.publish import checker
from harness.run.folder import Run, find_runs
from harness.suite.model import Suite

FILE = "verify.py"


def verify_script(bundle: Path) -> str:
    return script_for(Run(folder).suite for folder in find_runs(bundle))


def script_for(suites: Iterable[Suite]) -> str:
    """The checks come first, since they are what a reader has come to audit."""
    imports, code, graders = one_file(checker, set().union(*map(features, suites)))
    checks, guard, ending = code.partition("if __name__ ==")
    return (
        f'"""{checker.__doc__}"""\n\nfrom __future__ import annotations\n\n{imports}\n\n'
        f"{checks}# The built-in graders.\n\n{graders}\n\n\n{guard}{ending}\n"
    )
