"""The C of `kernels/`, as built for this processor and seen to give the known answers."""

import ctypes
from collections.abc import Mapping
from ctypes import c_bool, c_char_p, c_double, c_float, c_int32, c_int64, c_uint64, c_void_p
from functools import cache
from typing import Any, NamedTuple

from harness.backends.llama.arithmetic.constants import Constants, constants_of
from harness.backends.llama.arithmetic.known_answers import KNOWN_ANSWERS
from harness.native import carried, llama

# Whatever changes a bit of a result that was defined before needs a new version.
NAME = "portable 1"


class Session(ctypes.Structure):
    """`session` of operations.h."""

    _fields_ = (
        ("traits", c_void_p),
        *((name, c_int32) for name in ("refused", "op", "variant")),
        *((name, c_float) for name in Constants._fields),
    )

    @property
    def refusal(self) -> str | None:
        if not self.refused:
            return None
        name = _name("op", self.op)
        if name in ("UNARY", "GLU"):
            name = _name(f"{name.lower()}_op", self.variant)
        return f"it does not define the operation {name} as this model uses it"


class Attention(NamedTuple):
    """Portable attention alone, in llama.cpp's arithmetic."""

    hook: int
    name: str = NAME


class Kernels:
    def __init__(self, built: carried.Library) -> None:
        library = carried.load(built.path)
        library.log_probabilities.restype = c_bool
        library.log_probabilities.argtypes = (c_void_p, c_int64, c_void_p)
        library.add_noise.restype = library.known_answers.restype = None
        library.add_noise.argtypes = (c_void_p, c_void_p, c_int64, c_uint64, c_double)
        library.exponentiate.restype, library.exponentiate.argtypes = None, (c_void_p, c_int64)
        library.logarithm.restype, library.logarithm.argtypes = c_double, (c_double,)
        self.library, self.name, self.digest = library, built.instructions, built.digest
        self.hook = ctypes.cast(library.take_over, c_void_p).value or 0  # llama.cpp's `cb_eval`

    @property
    def attention(self) -> Attention:
        return Attention(ctypes.cast(self.library.take_over_attention, c_void_p).value or 0)

    def session(self, metadata: Mapping[str, Any]) -> Session:
        """The user data of `hook`, for one context of the model whose file has this `metadata`."""
        traits = ctypes.cast(llama.load().ggml("ggml_get_type_traits"), c_void_p)
        return Session(traits, **constants_of(metadata, self.library.logarithm)._asdict())

    def answers(self) -> dict[str, str]:
        found = {}

        def note(name: bytes, digest: int) -> None:
            found[name.decode()] = f"{digest:016x}"

        self.library.known_answers(ctypes.CFUNCTYPE(None, c_char_p, c_uint64)(note))
        return found


def load() -> Kernels:
    """Raises Unusable if they are damaged, or compute other answers on this machine."""
    return _tested(carried.kernels())


@cache
def _tested(built: carried.Library) -> Kernels:
    """Once in a process, as a sweep opens many models."""
    kernels = Kernels(built)
    found = kernels.answers()
    if wrong := [name for name, digest in KNOWN_ANSWERS.items() if found.get(name) != digest]:
        lesser = carried.instruction_sets()[1:]
        other = f"try another with HARNESS_KERNEL={lesser[0]}, or " if lesser else ""
        raise carried.Unusable(
            f"The engine's {kernels.name} kernel computes wrong numbers on this machine "
            f"({', '.join(wrong[:4])}); {other}{carried.REINSTALL}."
        )
    return kernels


def _name(kind: str, number: int) -> str:
    function = llama.load().ggml(f"ggml_{kind}_name")
    function.restype = c_char_p
    return str(function(number).decode())
