"""What to say when the argument that should name a suite is a table of cases, a text or a model."""

import shlex
from pathlib import Path

from harness.base.plugins import BACKENDS
from harness.ingest.formats import PARQUET, SUFFIXES, WORKBOOKS

_TABLES = {*SUFFIXES, *WORKBOOKS, *PARQUET, ".ndjson", ".xls", ".ods"}
_TEXTS = (".txt", ".md")


def misplaced(name: str | Path) -> str | None:
    """None for whatever may be a suite or a manifest, even a damaged one."""
    path, given = Path(name), shlex.quote(Path(name).as_posix())
    suffix, (scheme, colon, _) = path.suffix.lower(), str(name).partition(":")
    if path.is_dir():
        return None
    if suffix.partition(":")[0] == ".gguf" or (colon and scheme in BACKENDS):
        return f"{name} is a model, and not a suite. Name a suite, and add `model={str(name)!r}`."
    if not path.is_file() or suffix not in (*_TABLES, *_TEXTS) or _may_be_a_manifest(path):
        return None
    if (path.parent / "suite.toml").is_file():
        folder = shlex.quote(path.parent.as_posix())
        return (
            f"{name} is a file, and a suite is a folder. For the one that it lies in, name "
            f"{folder}. For a new one: {_init(path, given)}"
        )
    if suffix in _TEXTS:
        return (
            f"{name} is a text, and not a suite. `harness run perplexity --cases {given}` measures "
            f"its perplexity. If it is a table: {_init(path, given)}"
        )
    return f"{name} is a table, and not yet a suite. Make one of it: {_init(path, given)}"


def _init(path: Path, given: str) -> str:
    folder = path.stem if not Path(path.stem).exists() else f"{path.stem}-suite"
    return f"harness init {shlex.quote(folder)} --from {given}"


def _may_be_a_manifest(path: Path) -> bool:
    """By its head, so that a large one is not parsed twice."""
    if path.absolute().parent.name == "manifests":
        return True
    with path.open("rb") as file:
        head = file.read(2**12).replace(b"\0", b"")  # UTF-16 too
    return b'"grading_version"' in head or (b'"format"' in head and b'"sha256:' in head)
