"""Read a run folder. It may be a stranger's, so no link is followed out and no code is run."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from harness import limits
from harness.documents import parse_json
from harness.errors import BadInput
from harness.manifest import Manifest, read_manifest
from harness.store.models import Record, RunInfo
from harness.suite.load import load_suite
from harness.suite.model import Suite
from harness.suite.text import inside, read_text


class StoredRun:
    def __init__(self, folder: Path, *, trust_code: bool = False) -> None:
        if not (folder / "run.json").exists():
            raise BadInput(f"{folder} is not a run folder: it has no run.json.")
        self.folder = folder
        self._trust_code = trust_code
        self.info = RunInfo.parse(self.document("run.json"), str(folder / "run.json"))

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(inside(self.folder, "manifest.json"))

    @cached_property
    def suite(self) -> Suite:
        """The snapshot. Its rules.py runs only if it is trusted or bundled."""
        return load_suite(inside(self.folder, "suite"), trust_code=self._trust_code)

    def document(self, name: str) -> Any:
        path = inside(self.folder, name)
        return parse_json(read_text(path), str(path))

    def records(self) -> Iterator[Record]:
        for place, line in self.lines():
            yield parse_record(line, f"{self.folder / place}")

    def lines(self) -> Iterator[tuple[str, bytes]]:
        """(place, line) of records.jsonl, without a last line that a crash left unfinished."""
        path = inside(self.folder, "records.jsonl")
        if not path.is_file():
            raise BadInput(f"{path} is missing or is not a file.")
        with path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(limits.LINE_BYTES), b""), 1):
                if len(line) == limits.LINE_BYTES:
                    raise BadInput(f"{path}, line {number} is longer than the limit.")
                if line.endswith(b"\n") or self.info.status == "complete":
                    yield f"records.jsonl, line {number}", line


def parse_record(line: bytes, where: str) -> Record:
    try:
        return Record.parse(parse_json(line.decode(), where), where)
    except UnicodeDecodeError:
        raise BadInput(f"{where} is not UTF-8 text.") from None


def find_runs(folder: Path) -> list[Path]:
    """The run folders at or under `folder`, in the order of their names."""
    found = []
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if "run.json" in files:
            found.append(Path(parent))
            folders.clear()
    return found


def runs_in(folder: Path) -> Iterator[StoredRun]:
    """The readable runs directly in `folder`: where other attempts at a manifest are kept."""
    for path in sorted(folder.glob("*/run.json")):
        if not path.parent.name.startswith("."):
            try:
                yield StoredRun(path.parent)
            except (BadInput, OSError):
                continue
