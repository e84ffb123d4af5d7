"""A GGUF file loaded by llama.cpp: its metadata, its vocabulary and, if asked, its tensors."""

import ctypes
import re
import sys
import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import llama_cpp
from llguidance import LLTokenizer
from llguidance.llamacpp import lltokenizer_from_vocab

from harness.base.errors import BadInput, InfrastructureError
from harness.weights.header import read_header
from harness.weights.reading import KEY, Reading

# Callbacks given to llama.cpp are C functions. A Python one would wait for the interpreter's
# lock in mid-computation, and would swallow a Ctrl-C that arrived while it ran.
LIBC = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)

_CONTROL = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN


def silence() -> None:
    llama_cpp.llama_log_set(ctypes.cast(LIBC.abs, llama_cpp.llama_log_callback), ctypes.c_void_p())


# As llama.cpp takes a list of devices: this one is empty, so that no GPU is used.
_NO_DEVICES = (ctypes.c_void_p * 1)()


def tensors_of(path: Path, gpu_layers: int, *, portable: bool) -> "LlamaModel":
    # Mapped, the weights that are rearranged would be in memory twice.
    settings = {"n_gpu_layers": gpu_layers, "load_mode": llama_cpp.LLAMA_LOAD_MODE_NONE}
    if portable:
        settings |= {"use_extra_bufts": False, "devices": ctypes.addressof(_NO_DEVICES)}
    return LlamaModel(path, **settings)


def any_of(texts: Iterable[str]) -> str:
    """A pattern that prefers the longest."""
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


class LlamaModel:
    """`settings` are fields of llama.cpp's `llama_model_params`."""

    def __init__(self, path: Path, **settings: int) -> None:
        llama_cpp.llama_backend_init()
        params = llama_cpp.llama_model_default_params()
        for name, value in settings.items():
            setattr(params, name, value)
        handle = llama_cpp.llama_model_load_from_file(bytes(path), params)
        vocab = llama_cpp.llama_model_get_vocab(handle) if handle else None
        if not handle or not vocab:
            raise InfrastructureError(
                f"llama.cpp could not load {path}. Check that the file is still there and that "
                "there is enough free memory for it."
            )
        self.handle, self.vocab, self._path = handle, vocab, path
        self.vocabulary_size: int = llama_cpp.llama_vocab_n_tokens(vocab)
        self.bos: int = llama_cpp.llama_vocab_bos(vocab)
        self.eos: int = llama_cpp.llama_vocab_eos(vocab)
        self.wants_bos: bool = self.bos >= 0 and llama_cpp.llama_vocab_get_add_bos(vocab)

    def close(self) -> None:
        llama_cpp.llama_model_free(self.handle)
        del self.handle, self.vocab  # a later use must raise, not read freed memory

    def metadata(self, key: str) -> str | None:
        """A scalar of the file's header. A key with a leading dot belongs to the architecture."""
        if key.startswith("."):
            key = f"{self.metadata('general.architecture')}{key}"
        size = llama_cpp.llama_model_meta_val_str(self.handle, key.encode(), b"", 0)
        if size < 0:
            return None
        buffer = ctypes.create_string_buffer(size + 1)
        llama_cpp.llama_model_meta_val_str(self.handle, key.encode(), buffer, size + 1)
        return buffer.value.decode(errors="replace")

    @cached_property
    def header(self) -> dict[str, Any]:
        """Every scalar, exactly: `metadata` has only six decimals of a number."""
        return read_header(self._path).metadata

    def count(self, key: str) -> int:
        value = self.metadata(key) or ""
        return int(value) if value.isdecimal() else 0

    @cached_property
    def reading(self) -> Reading:
        try:
            return Reading.model_validate_json(self.metadata(KEY) or "{}")
        except ValueError:
            raise BadInput(
                f"This release cannot read the key {KEY} of the model's file. Upgrade harness, or "
                "convert the model again."
            ) from None

    def tokenize(self, text: str, *, special: bool, continues: bool = False) -> list[int]:
        """With `special`, the spelling of a control token becomes that token."""
        if not self.reading.changes_text:
            return self._tokenize(text, special)
        added, pattern = self._spellings[special]
        tokens: list[int] = []
        for piece in self.reading.pieces(pattern.split(text), added, continues=continues):
            tokens += self._tokenize(piece, False) if isinstance(piece, str) else [piece]
        return tokens

    @cached_property
    def _spellings(self) -> dict[bool, tuple[dict[str, int], re.Pattern[str]]]:
        found = {}
        for special, tokens in ((False, self.added_tokens), (True, list(self._special))):
            added = {text: token for token in tokens if (text := self.spelling(token))}
            found[special] = added, re.compile(f"({any_of(added)})")
        return found

    def _tokenize(self, text: str, special: bool) -> list[int]:
        data = text.encode()
        room = len(data) + 8
        while True:
            tokens = (llama_cpp.llama_token * room)()
            size = llama_cpp.llama_tokenize(
                self.vocab, data, len(data), tokens, room, False, special
            )
            if size >= 0:
                return list(tokens[:size])
            room = -size

    def piece(self, token: int) -> bytes:
        room = 64
        while True:
            buffer = ctypes.create_string_buffer(room)
            size = llama_cpp.llama_token_to_piece(self.vocab, token, buffer, room, 0, True)
            if size >= 0:
                return buffer.raw[:size]
            room = -size

    def spelling(self, token: int) -> str:
        """Empty for the id that stands for "this model has no such token"."""
        return self.piece(token).decode(errors="replace") if token >= 0 else ""

    @cached_property
    def _special(self) -> dict[int, int]:
        kinds = _CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED
        attributes = (
            (token, llama_cpp.llama_vocab_get_attr(self.vocab, token))
            for token in range(self.vocabulary_size)
        )
        return {token: attribute for token, attribute in attributes if attribute & kinds}

    @property
    def control_tokens(self) -> list[int]:
        """Those that `tokenize` produces only with `special`."""
        return [token for token, attribute in self._special.items() if attribute & _CONTROL]

    @property
    def added_tokens(self) -> list[int]:
        """Those that `tokenize` always matches first, such as Qwen's <tool_call>."""
        return [token for token, attribute in self._special.items() if not attribute & _CONTROL]

    def strips(self, token: int) -> tuple[bool, bool]:
        """Whether a special token swallows the white space before it, and after it."""
        attribute = self._special[token]
        return (
            bool(attribute & llama_cpp.LLAMA_TOKEN_ATTR_LSTRIP)
            or token in self.reading.strip_before,
            bool(attribute & llama_cpp.LLAMA_TOKEN_ATTR_RSTRIP)
            or token in self.reading.strip_after,
        )

    @cached_property
    def end_tokens(self) -> list[int]:
        """Every token that ends a generation."""
        candidates = sorted({*self._special, self.eos} - {-1})
        known = (token for token in candidates if llama_cpp.llama_vocab_is_eog(self.vocab, token))
        stated = (token for token in self.reading.ends if 0 <= token < self.vocabulary_size)
        return sorted({*known, *stated})

    @cached_property
    def for_grammars(self) -> LLTokenizer:
        # llguidance 1.9 makes a deprecated call to llama-cpp-python for every token.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return lltokenizer_from_vocab(self.vocab, eos_token=self.end_tokens or None)

    @cached_property
    def suppressed_tokens(self) -> list[int]:
        """Those that the file forbids. llama-cpp-python 0.3.38 does not wrap the function."""
        find, count = llama_cpp.llama_cpp._lib.llama_vocab_get_suppress_tokens, ctypes.c_int32()
        find.restype = ctypes.POINTER(ctypes.c_int32)
        tokens = find(ctypes.c_void_p(self.vocab), ctypes.byref(count))
        return [token for token in tokens[: count.value] if 0 <= token < self.vocabulary_size]
