"""One node of a real ggml graph, computed by the portable kernels or by ggml."""

import ctypes
from ctypes import c_bool, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import NamedTuple

import numpy as np

from harness.backends.llama.binding import LLAMA

TYPES = {"float32": 0, "float16": 1, "int32": 26, "int64": 27}


class Memory(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool))


class Stored(NamedTuple):
    """Weights of a type that NumPy lacks."""

    type: int
    shape: tuple[int, ...]
    data: np.ndarray


class Named(NamedTuple):
    name: str
    data: np.ndarray


class Refused(Exception):
    pass


def call(name, *arguments):
    function = LLAMA.ggml(f"ggml_{name}")
    function.restype = c_void_p
    return c_void_p(function(*arguments))


def computed(kernels, operation, *arguments, threads=1, dtype="float32", metadata=None, then=None):
    """The node's numbers, flat. Arrays become tensors. With no `kernels`, ggml computes it.

    `then` is a function of ggml that changes the node, and its other arguments.
    """
    context = call("init", Memory(2**25, None, False))

    def converted(value):
        if isinstance(value, Named):
            return call("set_name", converted(value.data), value.name.encode())
        if isinstance(value, np.ndarray):
            value = Stored(TYPES[value.dtype.name], value.shape, value)
        if not isinstance(value, Stored):
            return c_float(value) if isinstance(value, float) else value
        sizes = map(c_int64, (*value.shape[::-1], 1, 1, 1)[:4])
        made = call("new_tensor_4d", context, value.type, *sizes)
        ctypes.memmove(call("get_data", made), value.data.tobytes(), value.data.nbytes)
        return made

    try:
        node = call(operation, context, *map(converted, arguments))
        if then:
            call(then[0], node, *then[1:])
        graph = call("new_graph", context)
        call("build_forward_expand", graph, node)
        if kernels:
            session = kernels.session(metadata or {})
            hook = ctypes.CFUNCTYPE(c_bool, c_void_p, c_bool, c_void_p)(kernels.hook)
            if hook(node, True, ctypes.addressof(session)):
                raise Refused(session.refusal)
            assert ctypes.string_at(call("op_desc", node)) == b"CUSTOM"
        call("graph_compute_with_ctx", context, graph, c_int(threads))
        data = ctypes.string_at(call("get_data", node), call("nbytes", node).value)
        return np.frombuffer(data, dtype)
    finally:
        call("free", context)


class Traits(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("block", c_int64),
        ("interleave", c_int64),
        ("bytes", c_size_t),
        ("quantized", c_bool),
        ("to_float", c_void_p),
    )


def weight_types():
    """By name, every type that ggml can read weights from."""
    found = {"f32": 0}
    for number in range(44):  # GGML_TYPE_COUNT
        traits = Traits.from_address(call("get_type_traits", number).value)
        if traits.to_float:
            found[traits.name.decode()] = number
    return found


def quantized(number, values, weighed=True):
    """`values` in that type, and what ggml reads back from them."""
    traits, width = Traits.from_address(call("get_type_traits", number).value), values.shape[-1]
    data = np.zeros(values.size // traits.block * traits.bytes, np.uint8)
    read, importance = values.copy(), np.ones(width, np.float32)
    source, target, counts = values.ctypes, data.ctypes, (0, values.size // width, width)
    weights = importance.ctypes if weighed else None
    call("quantize_chunk", number, source, target, *map(c_int64, counts), weights)
    if traits.to_float:
        decode = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_int64)(traits.to_float)
        decode(data.ctypes.data, read.ctypes.data, values.size)
    return Stored(number, values.shape, data), read
