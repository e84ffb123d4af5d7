"""The types that a plugin needs. Another package adds to the harness by these entry points.

| group | its name is | its object |
|---|---|---|
| `harness.backends` | a model's prefix | `(ModelSpec, RuntimeOptions)` gives a `Backend` |
| `harness.suites` | the suite's name | is a package whose folder is a suite |
| `harness.clusters` | a scheme in `--cluster` | `(address, opener)` gives a `Backend` |
| `harness.suite_exporters` | a format in `--to` | `(Suite, Manifest)` yields one file's text |
| `harness.run_exporters` | a format in `--to` | `(Run, Path)` returns the file that it wrote |
| `harness.importers` | any | `(ForeignFile, Suite)` gives a `Log`, or `None` |

A plugin cannot take a built-in name. Verifying a run needs no plugin, except for a replay.
"""

from harness.base.generation import (
    Backend,
    Generation,
    Identity,
    Message,
    Preflight,
    PromptSize,
    Request,
    RuntimeOptions,
    Scored,
)
from harness.exchange.transcripts import ForeignFile, Log, Transcript
from harness.suite.manifest import Manifest
from harness.weights import ModelSpec

__all__ = [
    "Backend", "ForeignFile", "Generation", "Identity", "Log", "Manifest", "Message", "ModelSpec",
    "Preflight", "PromptSize", "Request", "RuntimeOptions", "Scored", "Transcript",
]  # fmt: skip
