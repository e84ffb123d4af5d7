"""Keep one case's prompt from changing the next one's answer. The cache has no switch."""

import logging
import secrets
from collections.abc import Callable

from harness.backends.servers.ollama.client import Ollama
from harness.backends.servers.ollama.models import OllamaModel

log = logging.getLogger(__name__)

# Before 0.30 these run on Ollama's llama.cpp engine, where a cached prefix changes nothing.
_SAFE = {"llama", "qwen2", "gemma", "gemma2", "phi3"}

Read = Callable[[str], int | None]  # has the model read a text; how many tokens came from the cache


class PromptCache:
    def __init__(self, ollama: Ollama, name: str, model: OllamaModel, concurrency: int) -> None:
        self._ollama, self._name = ollama, name
        self.way = "unloaded" if model.release >= (0, 30) else "flushed"
        if concurrency > 1 or (self.way == "flushed" and model.architecture in _SAFE):
            self.way = "kept"

    def settle(self, read: Read) -> None:
        """From 0.30 a displaced prompt is restored from memory, unless that is turned off."""
        if self.way != "unloaded":
            return
        text = " ".join(secrets.token_hex(6))
        read(text)
        if counts := bool(read(text)):
            read(".")
            if (read(text) or 0) <= 1:  # the start token
                self.way = "flushed"
                return
        setting = "start Ollama with LLAMA_ARG_CACHE_RAM=0"
        log.warning(
            f"Ollama reloads '{self._name}' for every case, since its prompt cache could change "
            f"answers. To load it once, {setting if counts else 'upgrade, and ' + setting}; or "
            f"use `model={'ollama-store:' + self._name!r}`."
        )

    def forget(self, read: Read) -> None:
        if self.way == "flushed":
            read(".")
        elif self.way == "unloaded":
            self._ollama.unload(self._name)
