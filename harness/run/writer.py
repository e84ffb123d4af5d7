"""Write a run folder so that a crash at any moment loses no finished record.

Invariants:
- The folder appears whole, by one rename, or not at all.
- One process at a time holds its lock.
- records.jsonl only grows, but for an unfinished last line. Each is on disk before the next.
- run.json is written last, so its status never claims more than the other files hold.
"""

import os
import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from harness.base import limits
from harness.base.documents import write_json
from harness.base.errors import BadInput, InfrastructureError
from harness.base.files import drafted, inside, is_free, remove_drafts, writing
from harness.base.places import results_around
from harness.core.strict_json import dumps
from harness.run import checksums
from harness.run.folder import runs_in
from harness.run.info import WHOLE, RunInfo
from harness.run.record import Record
from harness.run.summary import Summary
from harness.suite.manifest import Manifest, Source
from harness.suite.model import Suite
from harness.suite.snapshot import write_snapshot
from harness.weights import importance

SNAPSHOT = Source(path="suite")


@contextmanager
def run_folder(chosen: str | Path | None, suite: str, name: str) -> Iterator[Path]:
    """`chosen`; or a folder under results/ that no other process is given, and goes if unused."""
    if chosen:
        yield Path(chosen)
        return
    with _new_folder(Path("results", suite), name) as folder:
        yield folder


def folder_for_run(
    chosen: str | Path | None, suite: str, name: str
) -> AbstractContextManager[Path]:
    """The same, but a folder of runs takes one more."""
    if chosen and takes_runs(Path(chosen)):
        return _new_folder(Path(chosen), name)
    return run_folder(chosen, suite, name)


def takes_runs(folder: Path) -> bool:
    """Whether it holds runs, and is no part of a run, sweep or bundle, which must not change."""
    if results_around(folder / "run") or (folder / "sweep.json").exists():
        return False
    return any(run.info.sweep is None for run in runs_in(folder))


@contextmanager
def _new_folder(parent: Path, name: str) -> Iterator[Path]:
    stem = f"{slug(name)}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = parent / (stem + (f"-{number}" if number > 1 else ""))
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            os.removedirs(folder)


def slug(name: str) -> str:
    stem = name.rpartition("/")[2].removesuffix(".gguf")
    return re.sub(r"[^\w.]+", "-", stem).strip("-.")[:80] or "model"


def create_run(folder: Path, suite: Suite, manifest: Manifest, info: RunInfo) -> None:
    try:
        with drafted(folder := folder.resolve()) as draft:
            write_snapshot(suite, draft / "suite")
            placed = manifest.but(source=SNAPSHOT)
            write_json(draft / "manifest.json", placed.plain())
            write_json(draft / "run.json", info.plain())
            if info.identity.imatrix:
                importance.copy_into_run(info.identity.imatrix, draft)
            checksums.keep_line_ends(draft)
            (draft / "records.jsonl").touch()
            require_unused(folder)
    except OSError:
        require_unused(folder)  # another process may have been quicker
        raise
    _sync_folder(folder.parent)


def require_unused(folder: Path) -> None:
    if (folder / "run.json").exists():
        raise BadInput(
            f"{folder} already has a run, and runs are never overwritten. "
            "Choose another `out=`, or continue an unfinished one with `resume=True`."
        )
    if not is_free(folder):
        raise BadInput(f"{folder} is in use. Give `out=` a new or empty folder.")


class RunWriter:
    """Holds the run's lock from entry to exit."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._records = inside(folder, "records.jsonl")
        self._lock = FileLock(inside(folder, ".lock"), timeout=0)
        self._complete = False
        self._flusher = ThreadPoolExecutor(1)
        self._flushed: Future[None] | None = None

    def __enter__(self) -> Self:
        try:
            self._lock.acquire()
        except Timeout:
            raise BadInput(f"Another process is writing {self.folder}. Wait for it.") from None
        # Unbuffered: after a failed write nothing is left over to be flushed later.
        self._file = self._records.open("ab", buffering=0)
        return self

    def __exit__(self, *exception: object) -> None:
        self._flusher.shutdown()
        self._file.close()
        self._lock.release()
        if self._complete:
            Path(self._lock.lock_file).unlink(missing_ok=True)

    def reopen(self, info: RunInfo, keep_bytes: int) -> None:
        """Unseal a stopped run, and drop whatever follows its finished records."""
        write_json(self.folder / "run.json", info.plain())
        for name in (checksums.FILE, "summary.json"):
            (self.folder / name).unlink(missing_ok=True)
        remove_drafts(self.folder)
        self._file.truncate(keep_bytes)

    def append(self, record: Record, *, durable: bool = True) -> None:
        line = memoryview((dumps(record.plain()) + "\n").encode())
        if len(line) >= limits.LINE_BYTES:
            raise InfrastructureError(f"The record of {record.name} is longer than the limit.")
        self._wait_for_disk()
        with writing(self._records):
            while line:
                line = line[self._file.write(line) :]
        if durable:  # the disk works while the model does
            self._flushed = self._flusher.submit(self._flush)

    def seal(self, info: RunInfo, totals: Summary) -> None:
        self._wait_for_disk()
        self._flush()
        write_json(self.folder / "summary.json", totals.plain())
        checksums.seal(self.folder, "run.json", info.plain())
        _sync_folder(self.folder)
        self._complete = info.status in WHOLE

    def _flush(self) -> None:
        with writing(self._records):
            os.fsync(self._file.fileno())

    def _wait_for_disk(self) -> None:
        flushed, self._flushed = self._flushed, None
        if flushed:
            flushed.result()


def _sync_folder(folder: Path) -> None:
    """A rename survives a power cut only once its folder is on disk."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
