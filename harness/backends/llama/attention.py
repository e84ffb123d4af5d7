"""Compile attention.c for this machine, once, and hand it to llama.cpp.

llama.cpp's own attention is either slow (row by row) or dependent on a case's neighbours (tiled).
Without a C compiler the engine keeps to batch shapes on which llama.cpp's is exact.
"""

import base64
import contextlib
import ctypes
import hashlib
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import llama_cpp

from harness.digest import digest_file, digest_of, digest_text
from harness.files import drafted
from harness.weights import cache_folder

_SOURCE = Path(__file__).with_suffix(".c")
_FLAGS = ("-O3", "-march=native")
_FAILURES = (OSError, ValueError, metadata.PackageNotFoundError, subprocess.SubprocessError)


class Attention(NamedTuple):
    hook: int  # the address of llama.cpp's `cb_eval`
    name: str  # the source and the compiler, each of which can change the rounding


def compiled(flags: Sequence[str] = _FLAGS) -> Attention | None:
    """None if this machine cannot compile or load it."""
    try:
        compiler = [*shlex.split(os.environ.get("CC") or "cc"), *flags, f"-I{_headers()}"]
        # These name the compiler and the instruction set, so machines can share a cache folder.
        macros = _call([*compiler, "-dM", "-E", "-x", "c", "-"])
    except _FAILURES:
        return None
    source = digest_text(_SOURCE.read_text(encoding="utf-8"))
    key = digest_of([source, llama_cpp.__version__, compiler, sorted(macros.splitlines())])
    version = re.search(r'__VERSION__ "(\D*[\d.]+)', macros)
    name = f"harness {source[-8:]}, cc {version[1] if version else 'unknown'}"
    file = f"attention-{key[-32:]}.so"
    with contextlib.suppress(*_FAILURES):
        return Attention(_load(compiler, cache_folder() / "engine" / file), name)
    # A cache that fails should cost time, and not change the results.
    with (
        contextlib.suppress(*_FAILURES),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    ):
        return Attention(_load(compiler, Path(folder, file)), name)
    return None


def _headers() -> Path:
    """The folder with the ggml.h of the library that is loaded. Any other would corrupt memory."""
    files = [] if "LLAMA_CPP_LIB_PATH" in os.environ else metadata.files("llama-cpp-python")
    for file in files or []:
        if file.name == "ggml.h" and file.hash:
            # Other packages that bundle ggml install theirs in the same place.
            found = hashlib.new(file.hash.mode, file.read_binary()).digest()
            if base64.urlsafe_b64encode(found).decode().rstrip("=") == file.hash.value:
                return Path(file.locate()).parent
    raise FileNotFoundError("ggml.h")


def _load(compiler: list[str], library: Path) -> int:
    # Loading a damaged library kills the process, so it must be the very file that was compiled.
    seal = library.with_suffix(".sha256")
    if not (library.exists() and seal.exists() and seal.read_bytes() == _seal(library)):
        with drafted(library) as draft:
            _call([*compiler, "-shared", "-fPIC", str(_SOURCE), "-o", str(draft)])
            seal.write_bytes(_seal(draft))
    hook = ctypes.cast(ctypes.CDLL(str(library.absolute())).take_over, ctypes.c_void_p)
    assert hook.value
    return hook.value


def _seal(library: Path) -> bytes:
    return digest_file(library).encode()


def _call(command: list[str]) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return done.stdout.decode(errors="replace")
