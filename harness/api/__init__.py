"""The Python interface. The command line uses these names too. All else may change.

Most arguments are a command's options under the same names. A `suite` is a `Suite`, a folder, a
bundled name or a manifest's path. Where a function takes several models, suites or runs, it also
takes one. `progress` is called with a `Progress`, and all other news goes to the logger `harness`.
A call that does not fit its signature raises `TypeError`, and every other failure a `HarnessError`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from harness.analysis.compare import Comparison
from harness.analysis.review import Review
from harness.analysis.revision import Revision
from harness.api.exchange import export, export_run, export_suite, import_run
from harness.api.exploring import explore
from harness.api.forms import Report
from harness.api.freezing import freeze, freeze_each
from harness.api.grading import grade, grade_each
from harness.api.machine import doctor, list_models, list_suites
from harness.api.options import Runtime, Shaping
from harness.api.reports import compare_report, report, review_report, sweep_report
from harness.api.results import compare, explorer, open_run, open_runs, review
from harness.api.runs import run, run_each
from harness.api.showing import show
from harness.api.suites import build_suite, check, load_suite, load_suites
from harness.api.sweeps import sweep
from harness.api.versions import compare_manifests
from harness.authoring.init import init_suite
from harness.authoring.preview import preview
from harness.base.errors import BadInput, Finding, HarnessError, InfrastructureError, Mismatch
from harness.base.progress import Progress
from harness.run.folder import Run
from harness.suite.model import Suite
from harness.verify.result import Verification
from harness.verify.telling import verification_lines

if TYPE_CHECKING:
    from harness.api.verifying import verify
    from harness.publish.bundle import publish
else:
    _DEFERRED = {"verify": "harness.api.verifying", "publish": "harness.publish.bundle"}

    def __getattr__(name: str) -> object:
        """These two need all of publish/, which no other command should wait for."""
        if name not in _DEFERRED:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        return getattr(import_module(_DEFERRED[name]), name)


__all__ = [
    "BadInput", "Comparison", "Finding", "HarnessError", "InfrastructureError", "Mismatch",
    "Progress", "Report", "Review", "Revision", "Run", "Runtime", "Shaping", "Suite",
    "Verification", "build_suite", "check", "compare", "compare_manifests", "compare_report",
    "doctor", "explore", "explorer", "export", "export_run", "export_suite", "freeze",
    "freeze_each", "grade", "grade_each", "import_run", "init_suite", "list_models", "list_suites",
    "load_suite", "load_suites", "open_run", "open_runs", "preview", "publish", "report", "review",
    "review_report", "run", "run_each", "show", "sweep", "sweep_report", "verification_lines",
    "verify",
]  # fmt: skip
