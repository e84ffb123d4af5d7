"""Ollama, through its native API."""

from harness.backends.ollama.backend import OllamaBackend
from harness.backends.ollama.models import installed_models, server_version

__all__ = ["OllamaBackend", "installed_models", "server_version"]
