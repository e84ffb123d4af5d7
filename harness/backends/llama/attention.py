"""attention.c, which serves llama.cpp's arithmetic on the batched path.

llama.cpp's own attention is either slow (row by row) or dependent on a case's neighbours (tiled).
Without a C compiler the engine keeps to batch shapes on which llama.cpp's is exact.
"""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.backends.llama import compiler
from harness.digest import digest_text

_SOURCE = Path(__file__).with_suffix(".c")
_FLAGS = ("-O3", "-march=native")


class Attention(NamedTuple):
    hook: int  # the address of llama.cpp's `cb_eval`
    name: str  # the source and the compiler, each of which can change the rounding
    flags: str  # as can these


def compiled(flags: Sequence[str] = _FLAGS) -> Attention | None:
    """None if this machine cannot compile or load it."""
    try:
        library, version = compiler.load("attention", [_SOURCE], flags)
    except compiler.Unavailable:
        return None
    hook = ctypes.cast(library.take_over, ctypes.c_void_p).value
    assert hook
    source = digest_text(_SOURCE.read_text(encoding="utf-8"))
    # A run's identity holds no path.
    given = [flag for flag in compiler.command() if flag.startswith("-") and "/" not in flag]
    return Attention(hook, f"harness {source[-8:]}, cc {version}", " ".join([*given, *flags]))
