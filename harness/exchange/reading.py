"""Tell which tool wrote a file, and read it."""

from pathlib import Path

from harness.base import limits
from harness.base.errors import BadInput
from harness.base.files import read_text, require_file
from harness.exchange import inspect_log, kaggle_run
from harness.exchange.transcripts import Log, parse_foreign
from harness.suite.model import Suite


def read_log(path: Path, suite: Suite) -> Log:
    require_file(path, limits.TABLE_FILE_BYTES)
    with path.open("rb") as file:
        if file.read(2) == b"PK":
            return inspect_log.read_archive(path, suite.settings)
    where = str(path)
    data = parse_foreign(read_text(path, limits.DOCUMENT_BYTES), where)
    if isinstance(data, dict):
        if str(data.get("state")).startswith(kaggle_run.STATE):
            return kaggle_run.read_run(data, where, suite)
        if "eval" in data:
            return inspect_log.read_json_log(data, where, suite.settings)
    raise BadInput(
        f"{path} is neither a Kaggle run file (*.run.json) nor an Inspect log (*.eval, *.json). "
        "For plain responses, use `harness grade --responses`."
    )
