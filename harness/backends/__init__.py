"""One adapter for each runtime. An adapter is imported only when its runtime is chosen."""

from collections.abc import Callable

from harness.errors import import_extra
from harness.generation import Backend, RuntimeOptions


def open_backend(model: str, options: RuntimeOptions, notify: Callable[[str], None]) -> Backend:
    """Open MODEL as the command line spells it. `notify` hears of downloads and conversions."""
    scheme, _, name = model.partition(":")
    if scheme == "ollama":
        from harness.backends.ollama import OllamaBackend

        return OllamaBackend(name, options)
    if scheme == "openai":
        from harness.backends.openai import open_server

        return open_server(name, options)

    import_extra("llama_cpp", "llama")
    from harness.backends.llama import LlamaBackend
    from harness.weights import resolve_weights

    return LlamaBackend(resolve_weights(model, notify), options)
