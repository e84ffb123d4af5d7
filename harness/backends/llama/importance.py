"""Measure an importance matrix as llama-imatrix does, but with the same bits on every processor.

The text is read in chunks of 512 tokens, each from an empty cache. The inputs of every product
with a layer's weights are squared, and summed in the order of the tokens.
"""

import copy
import ctypes
import logging
from array import array
from collections.abc import Iterator
from contextlib import closing
from ctypes import POINTER, c_bool, c_char, c_int32, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.backends.llama.arithmetic import portable
from harness.backends.llama.binding.context import Context
from harness.backends.llama.binding.model import LlamaModel, tensors_of
from harness.backends.llama.engine import Engine
from harness.backends.llama.schedule.shapes import TokenRun
from harness.base.errors import BadInput
from harness.base.generation import RuntimeOptions
from harness.weights import Weights
from harness.weights.importance import Matrix

log = logging.getLogger(__name__)

CHUNK = 512
_STEP = 128  # rows. Each gets logits, without which llama.cpp would skip it in the last layer
_F32, _I32 = 0, 26  # ggml's types
_Hook = ctypes.CFUNCTYPE(c_bool, c_void_p, c_bool, c_void_p)


class _Tensor(ctypes.Structure):
    """`ggml_tensor` of the pinned llama.cpp, which portable arithmetic already requires."""


_Tensor._fields_ = (
    *(("type", c_int32), ("buffer", c_void_p), ("ne", c_int64 * 4), ("nb", c_size_t * 4)),
    *(("op", c_int32), ("op_params", c_int32 * 16), ("flags", c_int32)),
    *(("src", POINTER(_Tensor) * 10), ("view_src", c_void_p), ("view_offs", c_size_t)),
    *(("data", c_void_p), ("name", c_char * 64)),
)


def measure(source: Weights, text: str, options: RuntimeOptions) -> Matrix:
    own = RuntimeOptions(threads=options.threads, memory=options.memory, gpu_layers=0)
    with closing(Engine(source, own)) as engine:
        chunks = _chunks(engine.vocabulary, text)
        if not engine.plan.portable:
            raise BadInput(
                f"Portable arithmetic cannot run {source.name}, so no importance matrix is "
                "computed for it here. Make one with llama-imatrix, and give that to `imatrix=`."
            )
    tokens = sum(map(len, chunks))
    log.info(f"Computing an importance matrix for {source.name} from {tokens:,} tokens.")
    sums = _Sums(portable.load())
    with (
        closing(tensors_of(source.path, 0, portable=True)) as model,
        closing(Context(model, CHUNK, 1, engine.threads, sums.kernels, _STEP)) as context,
    ):
        for chunk in chunks:
            context.clear()
            for start in range(0, len(chunk), _STEP):
                context.step([TokenRun(0, start, chunk[start : start + _STEP])])
                if sums.error:
                    raise sums.error
    means = dict(sums.means())
    if not all(np.isfinite(values).all() for values in means.values()):
        raise BadInput(f"{source.name} overflows on this text. Start from BF16 or F32 weights.")
    return Matrix(len(chunks), {name: array("f", values) for name, values in means.items()})


def _chunks(model: LlamaModel, text: str) -> list[list[int]]:
    start = [model.bos] if model.wants_bos else []
    tokens = start + model.tokenize(text, special=False)
    size = min(CHUNK, model.count(".context_length") or CHUNK)
    if len(tokens) < size:
        raise BadInput(
            f"The calibration text has {len(tokens)} tokens, and an importance matrix takes at "
            f"least {size}. Give `imatrix=` a longer text."
        )
    ends = range(size, len(tokens) + 1, size)
    return [start + tokens[end - size + len(start) : end] for end in ends]


class _Sums:
    """Stands between llama.cpp and `kernels`' hook, and stops the graph after each product."""

    def __init__(self, kernels: portable.Kernels) -> None:
        self._take_over, self._hook = _Hook(kernels.hook), _Hook(self._see)
        self.kernels = copy.copy(kernels)
        self.kernels.hook = ctypes.cast(self._hook, c_void_p).value or 0
        self.error: Exception | None = None  # none can pass through llama.cpp
        self._refused = False
        self._sums: dict[str, tuple[NDArray[np.float64], list[int]]] = {}

    def means(self) -> Iterator[tuple[str, NDArray[np.float64]]]:
        for name, (sums, counts) in self._sums.items():
            # An expert that no token chose weighs all its inputs alike.
            rows = (row / n if n else row + 1 for row, n in zip(sums, counts, strict=True))
            yield name, np.concatenate(list(rows))

    def _see(self, address: int, asking: bool, session: int) -> bool:
        node = _Tensor.from_address(address)
        if asking:
            self._refused = self._take_over(address, True, session)
            return self._refused or _is_product(node)
        try:
            if not self._refused:
                self._add(node)
        except Exception as error:
            self.error = error
        return not (self._refused or self.error)

    def _add(self, node: _Tensor) -> None:
        weights, inputs = node.src[0].contents, _numbers(node.src[1].contents, np.float32)
        width, slices = weights.ne[0], weights.ne[2]
        if (name := weights.name.decode()) not in self._sums:
            self._sums[name] = np.zeros((slices, width)), [0] * slices
        sums, counts = self._sums[name]
        if node.src[2]:  # the experts that each token chose
            chosen = _numbers(node.src[2].contents, np.int32)[0, 0]
            inputs = np.broadcast_to(inputs[0], (*chosen.shape, width))
            parts = [inputs[chosen == expert] for expert in range(slices)]
        else:
            parts = np.split(inputs, slices, axis=1)
        for index, part in enumerate(parts):
            if len(squares := np.square(part, dtype=np.float64, order="C").reshape(-1, width)):
                squares[0] += sums[index]
                sums[index] = squares.sum(axis=0)  # along its slow axis, NumPy adds row by row
                counts[index] += len(squares)


def _is_product(node: _Tensor) -> bool:
    """By its shapes: in a graph that llama.cpp uses again, every operation is a custom one."""
    if not (node.src[0] and node.src[1]):
        return False
    weights, inputs = node.src[0].contents, node.src[1].contents
    return bool(
        weights.name.startswith(b"blk.")
        and weights.name.endswith(b".weight")
        and inputs.type == _F32
        and (inputs.ne[0], node.ne[0]) == (weights.ne[0], weights.ne[1])
        and (not node.src[2] or node.src[2].contents.type == _I32)
    )


def _numbers(tensor: _Tensor, kind: type[np.generic]) -> NDArray[Any]:
    shape, strides = tensor.ne[::-1], tensor.nb[::-1]
    size = 4 + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
    data = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(tensor.data))
    return np.ndarray(shape, kind, data, 0, strides)
