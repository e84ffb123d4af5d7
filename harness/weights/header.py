"""Read a GGUF's header and refuse a file that is damaged or cut off.

gguf.GGUFReader (0.19) builds a NumPy view for every vocabulary entry, which takes seconds. This
walk skips the arrays, and never allocates what a damaged length asks for.
"""

import hashlib
import math
import mmap
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.base.errors import BadInput, import_extra
from harness.weights.levels import file_types

_SCALARS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
_LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Header:
    metadata: dict[str, Any]  # without the arrays
    quantization: str | None
    tensors: frozenset[str]
    parameters: int
    tokenizer: str  # a digest of all that says how text becomes tokens

    @property
    def has_imatrix(self) -> bool:
        return any(key.startswith("quantize.imatrix.") for key in self.metadata)

    @property
    def parts(self) -> int:
        count = self.metadata.get("split.count")
        return count if isinstance(count, int) and count > 1 else 1


class _Cursor:
    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.position = data, 0

    def number(self, code: str) -> Any:
        (value,) = struct.unpack_from("<" + code, self.data, self.position)
        self.position += struct.calcsize("<" + code)
        return value

    def text(self) -> str:
        length = self.number("Q")
        if length > min(2**26, len(self.data) - self.position):
            raise ValueError
        self.position += length
        return self.data[self.position - length : self.position].decode(errors="replace")

    def value(self) -> Any:
        kind = self.number("I")
        if kind == _STRING:
            return self.text()
        if kind != _ARRAY:
            return self.number(_SCALARS[kind])
        kind, count = self.number("I"), self.number("Q")
        if kind == _STRING:
            for _ in range(count):
                self.position += 8 + _LENGTH.unpack_from(self.data, self.position)[0]
        else:
            self.position += count * struct.calcsize("<" + _SCALARS[kind])
        return None


def read_header(path: Path) -> Header:
    gguf = import_extra("gguf", "llama")
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise BadInput(
                    f"{path} is not a GGUF file: it does not start with 'GGUF'. Give a .gguf file, "
                    "or a safetensors folder as FOLDER:Q8_0."
                )
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                size = len(data)
                metadata, tensors, tokenizer, needed = _walk(_Cursor(data), gguf.GGML_QUANT_SIZES)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except (struct.error, ValueError, KeyError, OverflowError):
        raise BadInput(
            f"{path} is corrupt or cut off: its GGUF header cannot be read. Download it again."
        ) from None
    if size < needed:
        raise BadInput(
            f"{path} is cut off: it has {size:,} bytes and its tensors need {needed:,}. "
            "Download it again."
        )
    levels = {number: level for level, number in file_types().items()}
    level = levels.get(metadata.get("general.file_type", -1))
    return Header(metadata, level, frozenset(tensors), sum(tensors.values()), tokenizer)


def _walk(
    cursor: _Cursor, block_sizes: dict[int, tuple[int, int]]
) -> tuple[dict[str, Any], dict[str, int], str, int]:
    """The scalar metadata, each tensor's size, the tokenizer, and the least size of the file."""
    _, version, tensors, entries = (cursor.number(code) for code in "IIQQ")
    if version not in (2, 3) or tensors > 2**20 or entries > 2**16:
        raise ValueError
    metadata, spans = {}, {}
    for _ in range(entries):
        start, key, value = cursor.position, cursor.text(), cursor.value()
        if value is not None:
            metadata[key] = value
        # Publishers often name another padding token, which no prompt has.
        if key.startswith("tokenizer.ggml.") and not key.endswith(".padding_token_id"):
            spans[key] = slice(start, cursor.position)
    tokenizer = hashlib.sha256()
    for key in sorted(spans):
        tokenizer.update(cursor.data[spans[key]])
    end, sizes = 0, {}
    for _ in range(tensors):
        name = cursor.text()
        if (rank := cursor.number("I")) > 4:
            raise ValueError
        sizes[name] = elements = math.prod(cursor.number("Q") for _ in range(rank))
        # A type newer than the gguf package has no known size; llama.cpp checks it on loading.
        block, block_bytes = block_sizes.get(cursor.number("I"), (1, 0))
        end = max(end, cursor.number("Q") + elements // block * block_bytes)
    alignment = metadata.get("general.alignment", 32)
    if not isinstance(alignment, int) or alignment < 1:
        raise ValueError
    needed = cursor.position + (-cursor.position % alignment + end if tensors else 0)
    return metadata, sizes, f"sha256:{tokenizer.hexdigest()}", needed
