"""The C of this folder, compiled for this machine and seen to give the known answers."""

import ctypes
import os
import platform
import sys
from ctypes import c_bool, c_char_p, c_double, c_int32, c_int64, c_uint64, c_void_p
from functools import cache
from pathlib import Path

import llama_cpp

from harness.backends.llama import compiler
from harness.backends.llama.compiler import Unavailable
from harness.backends.llama.portable.known_answers import KNOWN_ANSWERS
from harness.errors import BadInput

FILES = sorted(Path(__file__).parent.glob("*.[ch]"))

# They follow any flags in CC, so only the multiply-adds that the source fuses are fused.
FLAGS: tuple[str, ...] = (
    "-std=gnu11",
    "-O3",
    "-fno-fast-math",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
)
# These change no result. They keep libm's square root out, and let loops become vectors.
FLAGS += ("-fno-math-errno", "-fno-trapping-math")
# GCC on Windows keeps vectors on a stack that it has not aligned for them.
UNALIGNED_STACK = "-Wa,-muse-unaligned-vector-move"

_LIMITS = {"plain": ["-DPLAIN"], "avx2": ["-march=native", "-mno-avx512f"]}
_UNARY, _GLU = "UNARY", "GLU"


class Session(ctypes.Structure):
    """`session` of operations.h."""

    _fields_ = (("traits", c_void_p), ("refused", c_int32), ("op", c_int32), ("variant", c_int32))

    @property
    def refusal(self) -> str | None:
        if not self.refused:
            return None
        name = _name("op", self.op)
        if name in (_UNARY, _GLU):
            name = _name(f"{name.lower()}_op", self.variant)
        return f"it does not define the operation {name} as this model uses it"


class Kernels:
    def __init__(self, library: ctypes.CDLL) -> None:
        library.kernel_name.restype = c_char_p
        library.log_probabilities.restype = c_bool
        library.log_probabilities.argtypes = (c_void_p, c_int64, c_void_p)
        library.add_noise.restype = library.known_answers.restype = None
        library.add_noise.argtypes = (c_void_p, c_void_p, c_int64, c_uint64, c_double)
        library.exponentiate.restype, library.exponentiate.argtypes = None, (c_void_p, c_int64)
        self.library = library
        self.name: str = library.kernel_name().decode()
        self.hook = ctypes.cast(library.take_over, c_void_p).value or 0  # llama.cpp's `cb_eval`

    def session(self) -> Session:
        """The user data of `hook`, for one context."""
        return Session(ctypes.cast(ggml().ggml_get_type_traits, c_void_p))

    def answers(self) -> dict[str, str]:
        found = {}

        def note(name: bytes, digest: int) -> None:
            found[name.decode()] = f"{digest:016x}"

        self.library.known_answers(ctypes.CFUNCTYPE(None, c_char_p, c_uint64)(note))
        return found


def load() -> Kernels:
    """Raises Unavailable if this machine cannot compile them, or computes other answers."""
    return _load(os.environ.get("CC"), (*_target(), *FLAGS))


@cache
def _load(chosen_compiler: str | None, flags: tuple[str, ...]) -> Kernels:
    """Once in a process, as a sweep opens many models."""
    kernels = Kernels(compiler.load("portable", FILES, flags).library)
    found = kernels.answers()
    if wrong := [name for name, digest in KNOWN_ANSWERS.items() if found.get(name) != digest]:
        raise Unavailable(
            f"its {kernels.name} kernel fails the known-answer test here ({', '.join(wrong)}); "
            "another compiler in CC, or HARNESS_KERNEL=plain, may pass"
        )
    return kernels


@cache
def ggml(part: str = "ggml-base") -> ctypes.CDLL:
    """One of the libraries beneath llama.cpp, which are already loaded."""
    folder = Path(llama_cpp.__file__).with_name("lib")
    for name in (f"lib{part}.so", f"lib{part}.dylib", f"lib{part}.dll", f"{part}.dll"):
        if (folder / name).exists():
            return ctypes.CDLL(str(folder / name))
    raise Unavailable(f"llama-cpp-python was built without its library {part}")


def _target() -> list[str]:
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    limit = os.environ.get("HARNESS_KERNEL", "")
    known = list(_LIMITS) if x86 else ["plain"]
    if limit and limit not in known:
        raise BadInput(f"HARNESS_KERNEL is {limit!r}. Unset it, or use {' or '.join(known)}.")
    if not x86:
        return _LIMITS.get(limit, [])  # every 64-bit ARM has NEON
    flags = _LIMITS.get(limit, ["-march=native", "-mprefer-vector-width=512"])
    return [*flags, UNALIGNED_STACK] if sys.platform == "win32" else flags


def _name(kind: str, number: int) -> str:
    function = getattr(ggml(), f"ggml_{kind}_name")
    function.restype = c_char_p
    return str(function(number).decode())
