"""One adapter for each runtime. An adapter is imported only when its runtime is chosen."""

from collections.abc import Callable

from harness.errors import BadInput, import_extra
from harness.generation import Backend, RuntimeOptions
from harness.weights import ModelSpec, resolve_weights


def open_backend(
    model: ModelSpec, options: RuntimeOptions, notify: Callable[[str], None]
) -> Backend:
    """`notify` hears of downloads and conversions."""
    if options.arithmetic and model.is_served:
        raise BadInput(
            f"--arithmetic is for models that run in process, and a server computes {model} in "
            "its own way. Leave it out, or name the model's GGUF file."
        )
    if model.scheme == "ollama":
        from harness.backends.ollama import OllamaBackend

        return OllamaBackend(model.name, options)
    if model.scheme == "openai":
        from harness.backends.openai import open_server

        return open_server(model.name, options)

    import_extra("llama_cpp", "llama")
    from harness.backends.llama import LlamaBackend

    return LlamaBackend(resolve_weights(model, notify), options)
