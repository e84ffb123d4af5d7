"""The Python interface. These names are public; the rest of the package may change."""

from harness.api.results import Run, open_run
from harness.api.runs import grade, run
from harness.api.suites import build_suite, freeze, load_suite
from harness.api.verifying import verify
from harness.errors import BadInput, HarnessError, InfrastructureError, Mismatch

__all__ = [
    "BadInput",
    "HarnessError",
    "InfrastructureError",
    "Mismatch",
    "Run",
    "build_suite",
    "freeze",
    "grade",
    "load_suite",
    "open_run",
    "run",
    "verify",
]
