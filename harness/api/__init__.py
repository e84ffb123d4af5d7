"""The Python interface. The command line uses these names too. All else may change."""

from harness.analysis.compare import Comparison
from harness.api.exchange import export_run, export_suite, import_run
from harness.api.freezing import freeze, freeze_each
from harness.api.machine import doctor, list_models, list_suites
from harness.api.results import compare, open_run, open_runs, review
from harness.api.runs import grade, run, run_each
from harness.api.suites import build_suite, check, load_suite, load_suites
from harness.api.sweeps import sweep
from harness.api.verifying import verify
from harness.authoring.init import init_suite
from harness.authoring.preview import preview
from harness.base.errors import BadInput, HarnessError, InfrastructureError, Mismatch
from harness.publish.bundle import explorer, publish
from harness.run.folder import Run
from harness.runner.attempt import Observer

__all__ = [
    "BadInput", "Comparison", "HarnessError", "InfrastructureError", "Mismatch", "Observer", "Run",
    "build_suite", "check", "compare", "doctor", "explorer", "export_run", "export_suite", "freeze",
    "freeze_each", "grade", "import_run", "init_suite", "list_models", "list_suites", "load_suite",
    "load_suites", "open_run", "open_runs", "preview", "publish", "review", "run", "run_each",
    "sweep", "verify",
]  # fmt: skip
