"""Mend a file that was quantized by a llama.cpp whose compiler fused multiply-adds.

A user's own build does that on ARM, and on x86 with -march=native. It changes a few weights, and so
the file's digest and every answer.
"""

import ctypes
import os
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness.base.errors import import_extra
from harness.native import llama
from harness.weights.blocks import ENCODERS, Bytes, encode
from harness.weights.fitting import Floats

_AT_ONCE = 2**17  # weights; the arrays of one search then stay in the processor's cache


def llama_cpp_is_exact() -> bool:
    """Whether it gives our bytes for each type, on weights among which ties are common."""
    draws = np.frombuffer(random.Random(0).randbytes(2**16), np.int8).reshape(2, -1)
    sample = draws.sum(axis=0).astype(np.float32) / 1024
    return all(np.array_equal(by_llama_cpp(k, sample), encode(k, sample)) for k in ENCODERS)


def by_llama_cpp(kind: str, values: Floats) -> Bytes:
    function = llama.load().ggml("ggml_quantize_chunk")
    function.restype = ctypes.c_size_t
    number = import_extra("gguf", "llama").GGMLQuantizationType[kind].value
    out = np.empty(2 * values.size, np.uint8)
    shape = map(ctypes.c_int64, (0, 1, values.size))
    return out[: function(number, values.ctypes, out.ctypes, *shape, None)]


def requantize(source: Path, target: Path) -> None:
    """Write again each tensor that llama.cpp quantized. Its choice of types and its header stay."""
    gguf = import_extra("gguf", "llama")
    originals = {tensor.name: tensor for tensor in gguf.GGUFReader(source).tensors}
    made = [(t.name, t.tensor_type.name, t.data_offset) for t in gguf.GGUFReader(target).tensors]

    def encoded(kind: str, original: Any, start: int) -> Bytes:
        size = original.n_bytes // original.n_elements
        stored = original.data.reshape(-1).view(np.uint8)[start * size : (start + _AT_ONCE) * size]
        return encode(kind, gguf.dequantize(stored, original.tensor_type))

    with target.open("r+b") as file, ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, kind, offset in made:
            original = originals[name]
            if kind in ENCODERS and original.tensor_type.name in ("F32", "F16", "BF16"):
                file.seek(offset)
                starts = range(0, original.n_elements, _AT_ONCE)
                for blocks in pool.map(partial(encoded, kind, original), starts):
                    file.write(blocks.tobytes())
