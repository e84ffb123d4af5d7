"""The operations of a quantized cache, on each kernel."""

import ctypes

import numpy as np
import pytest

from tests.backends.llama.arithmetic.graphs import computed, quantized
from tests.backends.llama.arithmetic.test_attention import drawn
from tests.backends.llama.arithmetic.test_operations import TYPES, attend, normal
from tests.backends.llama.arithmetic.test_operations import kernels as kernels

QUANTIZED = ["q8_0", "q4_0"]


def stored(kernels, name, rows):
    empty, _ = quantized(TYPES[name], np.zeros_like(rows))
    return computed(kernels, "set_rows", empty, rows, np.arange(len(rows)), dtype="uint8")


@pytest.mark.parametrize("name", QUANTIZED)
def test_the_cache_holds_the_bytes_of_ggmls_plain_c(kernels, name):
    rows = normal(40, 96) * np.geomspace(1e-9, 1e4, 40, dtype="float32")[:, None]
    halves = np.arange(-48, 48, dtype="float32") + 0.5
    ties = np.stack([halves, np.nextafter(halves, 0), halves % 16 - 8, np.sign(halves), 0 * halves])
    ties[:2, ::32], ties[2, ::32], ties[3, 1::2] = 127, -8, -ties[3, 1::2]
    rows = np.concatenate([rows, ties])
    expected, _ = quantized(TYPES[name], rows, weighed=False)
    assert stored(kernels, name, rows).tobytes() == expected.data.tobytes()


@pytest.mark.parametrize("name", QUANTIZED)
def test_what_is_not_a_number_stays_so(kernels, name):
    rows = normal(1, 32)
    rows[0, 7] = np.nan
    assert np.isnan(stored(kernels, name, rows)[:2].view("float16")[0])


@pytest.mark.parametrize("name", QUANTIZED)
@pytest.mark.parametrize("shape", [(1, 64, 64), (3, 128, 96), (7, 32, 32)])
def test_attention_agrees_with_double_precision_in_any_company(kernels, name, shape):
    q, *cache, visible = drawn(*shape, rows=37)
    (k, keys), (v, values) = (quantized(TYPES[name], np.float32(each)) for each in cache)
    scores = 0.3 * np.einsum("hrd,hcd->hrc", q[0], np.repeat(keys, shape[0], 0), dtype=float)
    weights = np.exp(scores) * visible
    exact = weights / weights.sum(-1, keepdims=True) @ np.repeat(values, shape[0], 0)
    together = attend(kernels, q, k, v, visible, threads=2)
    errors = abs(together[0] - exact)
    assert errors.max() < 3e-4 and np.median(errors) < 1e-6
    for rows in (1, 2, 3, 5, 8):
        few = attend(kernels, q[:, :, :rows], k, v, visible[:, :rows])
        assert few.tobytes() == together[:, :, :rows].tobytes()


@pytest.mark.parametrize("width", [64, 128, 512])
def test_the_rotation_is_the_product_with_sylvesters_matrix(kernels, width):
    x, matrix = normal(5, width), np.ones((1, 1))
    while len(matrix) < width:
        matrix = np.kron([[1, 1], [1, -1]], matrix) / np.sqrt(2)
    hint = "mul_mat_set_hint", ctypes.c_int(1)  # GGML_HINT_SRC0_IS_HADAMARD
    found = computed(kernels, "mul_mat", np.float32(matrix), x, then=hint, threads=2)
    assert found == pytest.approx((x @ matrix).ravel(), abs=1e-6)
    assert found.tobytes() == computed(None, "mul_mat", np.float32(matrix), x, then=hint).tobytes()
