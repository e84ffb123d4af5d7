"""The real model that tests run, fetched once through the product's own cache."""

from functools import cache

import pytest

from harness.weights import resolve_weights

SMALL_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def gguf():
    """`gguf("Q8_0")` is the path of SmolLM2-135M-Instruct at that level."""
    return cache(lambda level: resolve_weights(f"{SMALL_MODEL}:{level}", print).path)
