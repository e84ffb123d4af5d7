"""The in-process engine on llama.cpp. docs/engine.md states its promise and how it is kept."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.backends.llama.backend import LlamaBackend

__all__ = ["LlamaBackend"]


def __getattr__(name: str) -> Any:
    # Deferred, so that `grammar` can be imported without loading llama.cpp.
    if name == "LlamaBackend":
        from harness.backends.llama.backend import LlamaBackend

        return LlamaBackend
    raise AttributeError(name)
