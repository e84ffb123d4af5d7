"""Converting and quantizing give the same file on every processor."""

import ctypes

import numpy as np
import pytest
from gguf import GGMLQuantizationType

from harness.core.digest import digest_file, digest_text
from harness.native import llama
from harness.weights.cache import describe
from harness.weights.quantize import quantize
from tests.backends.llama.tiny import write_tiny

FILES = {
    "F16": "7a22f98f3f4e2417699b610d7ec40fd80b57af8efc7e7c6aad9c1589bf085d4a",
    "Q8_0": "a30e8215caf7aa8d3be4a2126d26803aafd504c955f7fd9760952036093b7c31",
    "Q4_0": "37fff0cb5ec22456f8fc2fb701ce69e0f219b3bb60a98b520f4c567caf3c7eca",
    "Q4_K_M": "7096dc2ede0845196376d98792e3a01ccdedad82074de541dd77f7a1e7b76635",
}
# Of `awkward()`, as llama.cpp quantizes it where no multiply-add is fused.
BLOCKS = {
    "Q4_0": "f37aab18a2f93368",
    "Q5_0": "9d3385d9edad8458",
    "Q4_1": "47bd5de5920708b8",
    "Q5_1": "9d72d4054d3856ea",
    "Q8_0": "2088363e12a7adb0",
    "Q2_K": "73d31ca7ce49f288",
    "Q3_K": "aec1d481c0beb751",
    "Q4_K": "f7ebb841750ed1c4",
    "Q5_K": "53335b36fb0c8153",
    "Q6_K": "dedf51ade2fcf144",
    "IQ4_NL": "f13133629950bd36",
    "IQ4_XS": "417658ce98ea496f",
}
# Of `weighed()`.
WEIGHED = {
    "Q4_0": "43f8dfd024de8e1a",
    "Q2_K": "0555d792ab107618",
    "Q4_K": "b578adce973d45b9",
    "Q6_K": "1c74f4e5aee27e8c",
    "IQ4_XS": "58f6198243bcf9d3",
    "IQ3_S": "4533aeac134bcaad",
    "IQ3_XXS": "d64136ceb915fef5",
    "IQ2_XXS": "f0eb23d2146375db",
}


def weighed():
    """One row of `awkward()`'s kinds of run, and an importance for each weight."""
    values = awkward().reshape(-1, 256)[:128:4].ravel()
    return values, np.square(awkward()[-values.size :]) + np.float32(2**-20)


def awkward():
    """Bell-shaped, heavy-tailed and tiny weights, and runs that are flat, one-sided or empty."""
    numbers = np.arange(5 * 2**16, dtype=np.uint64) ** np.uint64(3) * np.uint64(0x9E3779B97F4A7C15)
    draws = ((numbers >> np.uint64(54)).astype(np.float32) - 512).reshape(5, -1, 256)
    x = draws[:4].sum(axis=0) / 8192
    x[:40] *= draws[4, :40] / 64 * (draws[4, :40] / 64)
    x[40:60] /= 2**14
    x[60:70], x[70:80] = abs(x[60:70]), -abs(x[70:80])
    x[80], x[81], x[82], x[83] = 0, -0.0, 0.5, -0.5
    x[84:100, 32:64], x[84:100, 96:128], x[100:110, ::2] = 0, -0.25, 0
    x[110:120, :32] *= 2**12
    return x.astype(np.float16).astype(np.float32).ravel()


@pytest.mark.parametrize("level", FILES)
def test_the_small_model_has_the_committed_digest(gguf, level):
    assert digest_file(gguf(level)) == f"sha256:{FILES[level]}"


@pytest.mark.parametrize("kind", BLOCKS)
def test_each_type_has_the_committed_blocks(kind):
    function = llama.load().ggml("ggml_quantize_chunk")
    function.restype = ctypes.c_size_t
    values = awkward()
    out, shape = np.empty(2 * values.size, np.uint8), map(ctypes.c_int64, (0, 1, values.size))
    size = function(GGMLQuantizationType[kind].value, values.ctypes, out.ctypes, *shape, None)
    assert digest_text(out[:size].tobytes().hex())[-16:] == BLOCKS[kind]


@pytest.mark.slow
@pytest.mark.parametrize("kind", WEIGHED)
def test_each_type_has_the_committed_blocks_under_a_matrix(kind):
    function = llama.load().ggml("ggml_quantize_chunk")
    function.restype = ctypes.c_size_t
    values, importance = weighed()
    out, shape = np.empty(2 * values.size, np.uint8), map(ctypes.c_int64, (0, 1, values.size))
    number = GGMLQuantizationType[kind].value
    size = function(number, values.ctypes, out.ctypes, *shape, importance.ctypes)
    assert digest_text(out[:size].tobytes().hex())[-16:] == WEIGHED[kind]


def test_a_users_own_build_does_not_quantize(tmp_path, monkeypatch):
    source = describe(write_tiny(tmp_path / "tiny.gguf"), "tiny")
    expected = quantize(source, tmp_path / "expected.gguf", "Q4_0").read_bytes()
    (tmp_path / "llama_cpp.py").write_text("raise SystemExit('the wrong one')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert quantize(source, tmp_path / "made.gguf", "Q4_0").read_bytes() == expected
