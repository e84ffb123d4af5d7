"""The real model that tests run, fetched once through the product's own cache."""

from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from harness.backends import open_backend
from harness.weights import ModelSpec, resolve_weights

SMALL_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


def hollow(name):
    """A GGUF with no tensors: only loading it shows that it is no model."""
    Path(name).write_bytes(b"GGUF\3".ljust(64, b"\0"))
    return name


@pytest.fixture(scope="session")
def gguf():
    """`gguf("Q8_0")` is the path of SmolLM2-135M-Instruct at that level."""
    return cache(lambda level: resolve_weights(ModelSpec.parse(f"{SMALL_MODEL}:{level}")).path)


@pytest.fixture(scope="module")
def kept_open():
    """Within a module, replays share their real backends and so load each model once."""
    opened = {}

    def open_once(model, options):
        if (key := (model, options.arithmetic, options.cache_type)) not in opened:
            opened[key] = open_backend(model, replace(options, threads=1))
        return nullcontext(opened[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("harness.api.verifying.open_model", open_once)
        yield
    for backend in opened.values():
        backend.close()
