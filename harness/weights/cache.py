"""The cache: a folder for each source, and in it a file, an entry and a lock for each level.

A file appears whole or not at all, and its entry is written last. A file that no longer has its
entry's digest is made again.
"""

import json
import logging
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from harness.base.documents import write_json
from harness.base.errors import BadInput, InfrastructureError
from harness.base.files import write_atomically
from harness.core.digest import digest_file, digest_of
from harness.weights.header import read_header

log = logging.getLogger(__name__)

# Raise it when the cache's own layout changes.
_LAYOUT = 1
# A second write within the file system's clock tick would leave the same timestamps.
_SETTLED_SECONDS = 2
_IN_AN_ENTRY = ("path", "name", "digest", "size_bytes", "quantization", "commit")


@dataclass(frozen=True)
class Weights:
    """One whole GGUF file. `name` is what reports show, and never holds a directory."""

    path: Path
    name: str
    digest: str
    size_bytes: int
    quantization: str | None
    commit: str | None = None  # of the Hub repository that it came from
    imatrix: str | None = None  # the digest of the importance matrix that it was made with here
    calibration: str | None = field(default=None, repr=False)  # the text of that matrix, if given


def cache_folder() -> Path:
    import platformdirs

    chosen = os.environ.get("HARNESS_CACHE")
    return Path(chosen or platformdirs.user_cache_dir("harness", False)).expanduser().absolute()


def cached_models() -> list[Weights]:
    """What has been downloaded, converted or quantized, by name. No weights are read."""
    entries = map(_read_entry, (cache_folder() / "weights").glob("*/*.entry.json"))
    distinct = {(weights.name, weights.digest): weights for weights in filter(None, entries)}
    return [distinct[key] for key in sorted(distinct)]


def source_folder(label: str, identity: object) -> Path:
    """Where the levels of one source are kept. `label` only helps a person to find it."""
    return cache_folder() / "weights" / f"{_slug(label)}-{digest_of([_LAYOUT, identity])[-16:]}"


def describe(path: Path, name: str) -> Weights:
    quantization = read_header(path).quantization
    return Weights(path, name, weights_digest(path), path.stat().st_size, quantization)


def stamp_of(path: Path) -> str | None:
    """What any write to a file changes. None if the file is gone."""
    with suppress(OSError):
        stat = path.stat()
        return f"{stat.st_size} {stat.st_ino} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    return None


def weights_digest(path: Path) -> str:
    """A file's digest, remembered for as long as its size, inode and timestamps stay the same."""
    note = _note(path)
    try:
        stamp, stat = f"{stamp_of(path)} ", path.stat()
        with suppress(OSError, ValueError):
            if known := re.fullmatch(stamp + "(sha256:[0-9a-f]{64})", note.read_text("utf-8")):
                return known[1]
        settled = time.time() - max(stat.st_mtime, stat.st_ctime) > _SETTLED_SECONDS
        digest = digest_file(path)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    if settled:
        with suppress(OSError):  # a read-only cache costs only time
            write_atomically(note, stamp + digest)
    return digest


def cached(folder: Path, level: str, name: str, make: Callable[[Path], Path]) -> Weights:
    """The cached file, or else the one that `make(draft)` returns.

    `make` writes `draft` and returns it, or returns a file that lives elsewhere.
    """
    level, entry = _slug(level), _entry(folder, level)
    if weights := _intact(entry):
        return replace(weights, name=name)
    with writing(folder), _locked(folder / f"{level}.lock", name):
        if weights := _intact(entry):
            return replace(weights, name=name)
        if entry.exists():
            log.info(f"The cached copy of {name} is missing or has changed, so it is made again.")
        for abandoned in folder.glob(f".{level}.partial-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=f".{level}.partial-") as scratch:
            draft = Path(scratch, f"{level}.gguf")
            weights = describe(make(draft), name)
            if weights.path == draft:
                with draft.open("rb+") as file:
                    os.fsync(file.fileno())
                # Dated back, it shows any later write, and so need not be hashed again.
                os.utime(draft, (settled := time.time() - 2 * _SETTLED_SECONDS, settled))
                weights = replace(weights, path=draft.replace(folder / draft.name))
                write_atomically(_note(weights.path), f"{stamp_of(weights.path)} {weights.digest}")
        # A relative path lets the cache be moved or copied to a machine with no network.
        path = weights.path.name if weights.path.parent == folder else str(weights.path)
        fields = asdict(weights) | {"path": path}
        write_json(entry, {key: fields[key] for key in _IN_AN_ENTRY})
    return weights


def forget(name: str, kept: Container[Path]) -> None:
    """Delete what is cached under `name`, but for the files in `kept`."""
    for entry in (cache_folder() / "weights").glob("*/*.entry.json"):
        if (weights := _read_entry(entry)) and weights.name == name and weights.path not in kept:
            entry.unlink()
            if weights.path.parent == entry.parent:
                weights.path.unlink()


def was_cached(folder: Path, level: str) -> bool:
    return _entry(folder, level).exists()


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Create a folder of the cache, and explain a full or read-only disk."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InfrastructureError(
            f"Cannot write to {folder}: {error.strerror or error}. "
            "Free some space, or set HARNESS_CACHE to another folder."
        ) from None


def _locked(path: Path, name: str) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout

    with suppress(Timeout):
        return FileLock(path).acquire(timeout=0)
    log.info(f"Waiting for another process that is preparing {name}.")
    return FileLock(path).acquire()


def _note(path: Path) -> Path:
    return cache_folder() / "digests" / digest_of(path.resolve().as_uri())[-32:]


def _entry(folder: Path, level: str) -> Path:
    return folder / f"{_slug(level)}.entry.json"


def _read_entry(entry: Path) -> Weights | None:
    try:
        fields = json.loads(entry.read_text("utf-8"))
        weights = Weights(**fields | {"path": entry.parent / fields["path"]})
        return weights if weights.path.is_file() else None
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _intact(entry: Path) -> Weights | None:
    weights = _read_entry(entry)
    return weights if weights and weights_digest(weights.path) == weights.digest else None


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "-", text)[:100]
