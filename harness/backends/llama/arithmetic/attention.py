"""attention.c, which serves llama.cpp's arithmetic on the batched path.

llama.cpp's own attention is either slow (row by row) or dependent on a case's neighbours (tiled).
"""

import ctypes
from typing import NamedTuple

from harness.native import carried


class Attention(NamedTuple):
    hook: int  # the address of llama.cpp's `cb_eval`
    name: str  # with the library's digest, since source, compiler and flags all change the rounding


def load() -> Attention:
    library = carried.kernel("attention")
    hook = ctypes.cast(carried.load(library.path).take_over, ctypes.c_void_p).value or 0
    return Attention(hook, f"harness {library.digest[-8:]}, {library.instructions}")
