"""Tell which tool wrote a file, and read it."""

from collections.abc import Callable
from pathlib import Path

from harness.base import limits
from harness.base.errors import BadInput
from harness.base.files import require_file
from harness.base.plugins import IMPORTERS
from harness.exchange.transcripts import ForeignFile, Log
from harness.suite.model import Suite

Importer = Callable[[ForeignFile, Suite], Log | None]


def read_log(path: Path, suite: Suite) -> Log:
    require_file(path, limits.TABLE_FILE_BYTES)
    file = ForeignFile(path)
    # Ours come last, since they refuse a file that is not JSON.
    for name in (*IMPORTERS.installed(), *IMPORTERS.built_in):
        read: Importer = IMPORTERS.load(name)
        if log := read(file, suite):
            return log
    raise BadInput(
        f"{path} is neither a Kaggle run file (*.run.json) nor an Inspect log (*.eval, *.json). "
        "For plain responses, use `harness grade --responses`."
    )
