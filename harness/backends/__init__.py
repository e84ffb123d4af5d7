"""One adapter for each runtime. An adapter is imported only when its runtime is chosen."""

import logging
from collections.abc import Callable

from harness.base.errors import BadInput, import_extra
from harness.base.generation import Arithmetic, Backend, RuntimeOptions
from harness.native import carried
from harness.native.llama import load as load_llama_cpp
from harness.weights import ModelSpec, resolve_weights

log = logging.getLogger(__name__)


def open_backend(
    model: ModelSpec, options: RuntimeOptions, notify: Callable[[str], None] = log.info
) -> Backend:
    """`notify` hears of downloads and conversions."""
    if options.arithmetic and model.is_served:
        raise BadInput(
            f"--arithmetic is for models that run in process, and a server computes {model} in "
            "its own way. Leave it out, or name the model's GGUF file."
        )
    if model.scheme == "ollama":
        from harness.backends.servers.ollama import OllamaBackend

        return OllamaBackend(model.name, options)
    if model.scheme == "openai":
        from harness.backends.servers.openai import open_server

        return open_server(model.name, options)

    load_llama_cpp()  # its errors come before any download
    # No caveat of the run: a replay on this processor would find it missing from an honest one.
    if options.arithmetic is not Arithmetic.LLAMA_CPP and carried.instruction_sets() == ["plain"]:
        notify(
            "Portable arithmetic runs in plain C here, which is many times slower than with AVX2 "
            "or NEON. For speed, use --arithmetic llama.cpp."
        )
    import_extra("llguidance", "llama")
    from harness.backends.llama import LlamaBackend

    return LlamaBackend(resolve_weights(model, notify), options)
