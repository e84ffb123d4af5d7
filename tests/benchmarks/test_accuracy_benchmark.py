import pytest

from benchmarks.accuracy import compare
from benchmarks.workloads import ask
from harness.weights.cache import describe


@pytest.mark.slow
def test_portable_logits_lie_nearer_to_64_bits_than_llama_cpps(gguf):
    requests = [ask("Reply.", "Name a river.", 8), ask("Reply.", "Count: 1, 2,", 8)]
    figures = compare(describe(gguf("Q4_K_M"), "135M"), requests, threads=1)
    ours, theirs = figures["portable"], figures["llama.cpp"]
    assert ours["same_best"] == ours["positions"] > 8
    assert 10 * ours["mean"] < theirs["mean"] < 0.5
    assert 10 * ours["largest"] < theirs["largest"]
