"""Converting and quantizing give the same file on every processor."""

import numpy as np
import pytest
from gguf import GGUFReader

from harness.core.digest import digest_file, digest_text
from harness.weights import blocks, quantize, requantize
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


@pytest.mark.parametrize("kind", blocks.ENCODERS)
def test_our_blocks_are_those_of_an_exact_llama_cpp(kind):
    ours = blocks.encode(kind, awkward())
    if requantize.llama_cpp_is_exact():
        assert np.array_equal(ours, requantize.by_llama_cpp(kind, awkward()))
    assert digest_text(ours.tobytes().hex())[-16:] == BLOCKS[kind]


@pytest.mark.parametrize("level", ["Q4_0", "Q4_K_M"])
def test_a_file_from_a_llama_cpp_that_rounds_otherwise_is_mended(tmp_path, monkeypatch, level):
    source = write_tiny(tmp_path / "tiny.gguf")
    expected = quantize.quantize(source, tmp_path / "expected.gguf", level).read_bytes()
    rewrite, exact = quantize._rewrite, requantize.by_llama_cpp

    def spoiled(source, target, *arguments, **options):
        for tensor in GGUFReader(rewrite(source, target, *arguments, **options), "r+").tensors:
            if tensor.tensor_type.name in blocks.ENCODERS:
                tensor.data[-1, -1] ^= 1
        assert target.read_bytes() != expected
        return target

    monkeypatch.setattr(quantize, "_rewrite", spoiled)
    monkeypatch.setattr(requantize, "by_llama_cpp", lambda kind, x: exact(kind, x * 1.0000001))
    assert quantize.quantize(source, tmp_path / "made.gguf", level).read_bytes() == expected
