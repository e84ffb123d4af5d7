"""Our attention in llama.cpp's arithmetic: on ggml's own graphs, and what happens without it."""

import ctypes
from contextlib import closing
from ctypes import c_bool, c_float, c_int, c_int64, c_size_t, c_void_p

import numpy as np
import pytest

from harness.backends.llama.arithmetic import portable
from harness.backends.llama.binding import LLAMA
from harness.native.carried import Library
from tests.backends.llama.arithmetic import builds
from tests.backends.llama.tiny import answers, ask, opened, write_tiny

TYPES = {np.dtype("float32"): 0, np.dtype("float16"): 1, np.dtype("int32"): 26}
SCALE = 0.3


class Memory(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool))


def ggml(name, *arguments):
    function = LLAMA.ggml(f"ggml_{name}")
    function.restype = c_void_p
    return c_void_p(function(*arguments))


def attend(own, q, k, v, visible, lists=None, threads=1, alibi=0.0):
    """`q` is (slice, head, row, width), `k` (head, cell, width), `visible` (slice, row, column)."""
    context = ggml("init", Memory(2**24, None, False))

    def tensor(array):
        shape = [c_int64(size) for size in (*array.shape[::-1], 1, 1)[:4]]
        made = ggml("new_tensor_4d", context, TYPES[array.dtype], *shape)
        ctypes.memmove(ggml("get_data", made), array.tobytes(), array.nbytes)
        return made

    mask = np.where(visible, 0, -np.inf).astype("float16")[:, None]
    inputs = [tensor(array) for array in (q, k, v, mask, lists) if array is not None]
    operation = "flash_attn_ext" if lists is None else "flash_attn_ext_rows"
    node = ggml(operation, context, *inputs, c_float(SCALE), c_float(alibi), c_float(0))
    graph = ggml("new_graph", context)
    ggml("build_forward_expand", graph, node)
    if own:
        assert not ctypes.CFUNCTYPE(c_bool, c_void_p, c_bool, c_void_p)(own.hook)(node, True, None)
    ggml("graph_compute_with_ctx", context, graph, c_int(threads))
    data = ctypes.cast(ggml("get_data", node), ctypes.POINTER(c_float))
    slices, heads, rows, _ = q.shape
    result = np.ctypeslib.as_array(data, (slices, rows, heads, v.shape[-1])).swapaxes(1, 2).copy()
    ggml("free", context)
    return result


def drawn(group=3, key_width=64, value_width=64, rows=23, cells=101):
    rng = np.random.default_rng(0)
    q = rng.standard_normal((1, 2 * group, rows, key_width), "float32")
    q *= np.geomspace(0.01, 20, rows, dtype="float32")[:, None]  # from even weights to a single one
    k, v = (rng.standard_normal((2, cells, n)).astype("float16") for n in (key_width, value_width))
    visible = rng.random((1, rows, cells)) < rng.random((rows, 1))
    visible[0, range(rows), range(rows)] = True
    return q, k, v, visible


# Vectors of 16, 8 and 4 lanes take different code, and a processor can run the narrower ones.
@pytest.fixture(params=builds.NATIVE)
def own(request, monkeypatch):
    monkeypatch.setenv("HARNESS_KERNEL", request.param)
    return portable.load().attention


@pytest.mark.parametrize(
    "shape", [(1, 64, 64), (3, 64, 64), (4, 192, 128), (2, 72, 40), (20, 8, 256)]
)
def test_it_agrees_with_double_precision(own, shape):
    q, k, v, visible = drawn(*shape)
    keys, values = (np.repeat(array.astype(float), shape[0], axis=0) for array in (k, v))
    scores = np.where(visible, SCALE * q[0].astype(float) @ keys.swapaxes(1, 2), -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    errors = abs(attend(own, q, k, v, visible)[0] - weights @ values / weights.sum(-1)[..., None])
    assert errors.max() < 2e-4
    assert np.median(errors) < 2e-7


def test_a_row_has_the_same_bits_alone_as_among_others_and_their_cells(own):
    q, k, v, visible = drawn(rows=70)
    together = attend(own, q, k, v, visible, threads=3)
    for row, seen in enumerate(visible[0]):
        alone = attend(own, q[:, :, [row]], k[:, seen], v[:, seen], seen[None, None, seen])
        assert alone.tobytes() == together[:, :, [row]].tobytes()


def test_slices_with_lists_of_cells_give_the_same_bits(own):
    q, k, v, visible = drawn()
    lists = np.full(visible.shape[1:], -1, "int32")
    for row, seen in enumerate(visible[0]):
        lists[row, : seen.sum()] = np.flatnonzero(seen)
    sliced = attend(own, q.swapaxes(0, 2), k, v, lists[:, None] >= 0, lists, threads=2)
    assert sliced.swapaxes(0, 2).tobytes() == attend(own, q, k, v, visible).tobytes()


@pytest.mark.parametrize("alibi", [0.0, 8.0])
def test_what_it_cannot_compute_is_left_to_llama_cpp(own, alibi):
    ours, theirs = (attend(which, *drawn(), alibi=alibi) for which in (own, None))
    assert np.array_equal(ours, theirs) == bool(alibi)


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    return write_tiny(tmp_path / "tiny.gguf")


def outcome(path):
    with closing(opened(path, arithmetic="llama.cpp")) as backend:
        preflight, build = backend.prepare([ask("a")]), backend.identity.build
        assert build["path"] == "batched"
        return build["attention"], preflight.warnings, answers(backend, [ask("au" * 200)])


def test_it_is_recorded_and_has_the_same_bits_on_every_kernel(tiny, monkeypatch):
    expected = outcome(tiny)
    monkeypatch.setenv("HARNESS_KERNEL", "plain")
    assert expected[0] == "portable 1" and outcome(tiny) == expected


@pytest.mark.slow
def test_attention_that_is_exact_but_wrong_fails_the_self_test(tiny, tmp_path, monkeypatch):
    wrong = builds.miscompiled(tmp_path, "#define from_half(half) -from_half(half)")
    monkeypatch.setattr(portable, "load", lambda: portable.Kernels(Library(wrong, "plain", "")))
    assert outcome(tiny)[:2] == ("llama.cpp", [])


def test_a_cache_that_cannot_be_written_changes_nothing(tiny, tmp_path, monkeypatch):
    expected = outcome(tiny)
    (tmp_path / "blocked").mkdir()
    (tmp_path / "blocked/engine").write_bytes(b"nothing")
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "blocked"))
    assert outcome(tiny) == expected
