"""References' distributions in the cache. Those that were least recently used make room."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from harness.base.limits import MIB
from harness.core.digest import digest_file
from harness.weights.cache import writing

MOST_BYTES = 2048 * MIB  # of all that are kept once their sweeps have ended
_IDLE = 3600  # seconds without a write, after which a draft is taken for a killed process's


@contextmanager
def kept_file(cache: Path, key: str, write: Callable[[IO[bytes]], None]) -> Iterator[IO[bytes]]:
    """What `write` wrote under this key, now or earlier. A file's name ends in its own digest."""
    folder, stem = cache / "distributions", key[-32:]
    found = (
        path for path in folder.glob(f"{stem}-*") if path.name[-16:] == digest_file(path)[-16:]
    )
    with writing(folder):
        path = next(found, None) or _written(folder, stem, write)
        os.utime(path)
    try:
        with path.open("rb") as file:
            yield file
    finally:
        with suppress(OSError):  # another process may be at the same work
            _prune(folder)


def _written(folder: Path, stem: str, write: Callable[[IO[bytes]], None]) -> Path:
    handle, name = tempfile.mkstemp(dir=folder, prefix="partial-")
    try:
        with open(handle, "wb") as file:
            write(file)
        return Path(name).replace(folder / f"{stem}-{digest_file(Path(name))[-16:]}")
    finally:
        Path(name).unlink(missing_ok=True)


def _prune(folder: Path) -> None:
    room = MOST_BYTES
    for path in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime_ns):
        if (size := path.stat().st_size) <= room:
            room -= size
        elif not path.name.startswith("partial-") or time.time() - path.stat().st_mtime > _IDLE:
            path.unlink()
