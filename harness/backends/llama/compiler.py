"""Compile C for this machine, once, and load it."""

import base64
import contextlib
import ctypes
import hashlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import llama_cpp

from harness.digest import digest_file, digest_of
from harness.documents import brief
from harness.files import drafted
from harness.weights import cache_folder

_FAILURES = (OSError, ValueError, subprocess.SubprocessError)


class Unavailable(Exception):
    """Says why, in words that can follow "since"."""


class Compiled(NamedTuple):
    library: ctypes.CDLL
    compiler_version: str


def command() -> list[str]:
    """The compiler, with any flags that `CC` gives it."""
    return shlex.split(os.environ.get("CC") or "cc")


def load(name: str, files: Sequence[Path], flags: Sequence[str]) -> Compiled:
    """A library of the C among `files`. The others are its headers."""
    try:
        compiler = [*command(), *flags, f"-I{ggml_headers()}"]
        # These name the compiler and the instruction set, so machines can share a cache folder.
        macros = _call([*compiler, "-dM", "-E", "-x", "c", "-"])
    except _FAILURES:
        raise Unavailable("it needs GCC or Clang, as cc or named in CC") from None
    digests = [digest_file(file) for file in files]
    key = digest_of([digests, llama_cpp.__version__, compiler, sorted(macros.splitlines())])
    found = re.search(r'__VERSION__ "(\D*[\d.]+)', macros)
    version = found[1] if found else "unknown"
    sources = [file for file in files if file.suffix == ".c"]
    file = f"{name}-{key[-32:]}.so"
    try:
        with contextlib.suppress(OSError):
            return Compiled(_open(compiler, sources, cache_folder() / "engine" / file), version)
        # A cache that fails should cost time, and not change the results.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            return Compiled(_open(compiler, sources, Path(folder, file)), version)
    except _FAILURES as error:
        said = getattr(error, "stderr", b"").decode(errors="replace")
        complaint = re.search(r"error: (.*)", said)
        reason = brief(complaint[1] if complaint else type(error).__name__, 120)
        raise Unavailable(f"it needs GCC or Clang, and the compiler failed ({reason})") from None


def ggml_headers() -> Path:
    """The folder with the ggml.h of the library that is loaded. Any other would corrupt memory."""
    if "LLAMA_CPP_LIB_PATH" in os.environ:
        raise Unavailable("LLAMA_CPP_LIB_PATH names a llama.cpp whose headers are not known")
    with contextlib.suppress(OSError, ValueError, metadata.PackageNotFoundError):
        for file in metadata.files("llama-cpp-python") or []:
            if file.name == "ggml.h" and file.hash:
                # Other packages that bundle ggml install theirs in the same place.
                found = hashlib.new(file.hash.mode, file.read_binary()).digest()
                if base64.urlsafe_b64encode(found).decode().rstrip("=") == file.hash.value:
                    return Path(file.locate()).parent
    raise Unavailable("the ggml.h that llama-cpp-python installs is missing or has changed")


def compile_all(compiler: Sequence[str], sources: Sequence[Path], folder: Path) -> list[str]:
    """Into object files in `folder`, side by side."""

    def compile_one(source: Path) -> str:
        made = str(folder / f"{source.stem}.o")
        _call([*compiler, "-c", str(source), "-o", made])
        return made

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(compile_one, sources))


def _open(compiler: list[str], sources: Sequence[Path], library: Path) -> ctypes.CDLL:
    # Loading a damaged library kills the process, so it must be the very file that was compiled.
    seal = library.with_suffix(".sha256")
    if not (library.exists() and seal.exists() and seal.read_bytes() == _seal(library)):
        with drafted(library) as draft:
            movable = [] if sys.platform == "win32" else ["-fPIC"]
            objects = compile_all([*compiler, *movable], sources, draft.parent)
            _call([*compiler, "-shared", *objects, "-o", str(draft)])
            seal.write_bytes(_seal(draft))
    return ctypes.CDLL(str(library.absolute()))


def _seal(library: Path) -> bytes:
    return digest_file(library).encode()


def _call(arguments: list[str]) -> str:
    done = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return done.stdout.decode(errors="replace")
