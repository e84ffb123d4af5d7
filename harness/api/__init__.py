"""The Python interface. These names are public; the rest of the package may change."""

from harness.analysis.compare import Comparison
from harness.api.authoring import check
from harness.api.interchange import export_run, export_suite, import_run
from harness.api.publishing import publish
from harness.api.results import Run, compare, open_run
from harness.api.runs import grade, run
from harness.api.suites import build_suite, freeze, load_suite
from harness.api.verifying import verify
from harness.errors import BadInput, HarnessError, InfrastructureError, Mismatch

__all__ = [
    "BadInput",
    "Comparison",
    "HarnessError",
    "InfrastructureError",
    "Mismatch",
    "Run",
    "build_suite",
    "check",
    "compare",
    "export_run",
    "export_suite",
    "freeze",
    "grade",
    "import_run",
    "load_suite",
    "open_run",
    "publish",
    "run",
    "verify",
]
