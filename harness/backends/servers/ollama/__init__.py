"""Ollama, through its native API."""

from harness.backends.servers.ollama.backend import OllamaBackend
from harness.backends.servers.ollama.client import installed_models, server_version

__all__ = ["OllamaBackend", "installed_models", "server_version"]
