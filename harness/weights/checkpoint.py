"""A model folder as transformers saves it: its JSON files, and its tensors one at a time."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.base.errors import BadInput, import_extra

if TYPE_CHECKING:
    from numpy.typing import NDArray

INDEX = "model.safetensors.index.json"
SINGLE = "model.safetensors"
ADAPTER = "adapter_config.json"
MORE_TEMPLATES = "additional_chat_templates"
# Read only if tokenizer_config.json has no added_tokens_decoder.
OLDER_DESCRIPTIONS = ("special_tokens_map.json", "added_tokens.json")
_DESCRIPTIONS = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "chat_template.json",
    INDEX,
)
STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


@dataclass(frozen=True)
class Tensor:
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def halves(self) -> tuple["Tensor", "Tensor"]:
        """Its first rows, and its last."""
        first = replace(self, shape=(self.shape[0] // 2, *self.shape[1:]))
        size = math.prod(first.shape) * int(STORED_AS[self.dtype][-1])
        return first, replace(first, offset=self.offset + size)

    def stored(self) -> "NDArray[Any]":
        import numpy as np

        data = np.fromfile(self.file, STORED_AS[self.dtype], math.prod(self.shape), "", self.offset)
        return data.reshape(self.shape)

    def read(self) -> "NDArray[Any]":
        return widened(self.stored())


def widened(stored: "NDArray[Any]") -> "NDArray[Any]":
    """As float32, which holds each stored type exactly."""
    import numpy as np

    if stored.dtype == STORED_AS["BF16"]:  # NumPy has no such type; it is a float32's top half
        stored = np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
    return stored.astype(np.float32, copy=False)


def descriptions(files: Iterable[str]) -> list[str]:
    """Those of `files` that a conversion reads, beside the tensors and the older descriptions."""
    templates = f"{MORE_TEMPLATES}/*.jinja"
    return sorted(file for file in files if file in _DESCRIPTIONS or fnmatchcase(file, templates))


def read_object(path: Path) -> dict[str, Any]:
    # Not the strict parser: transformers writes Infinity, and floats with more digits than count.
    try:
        value = json.loads(path.read_bytes())
    except OSError as error:
        raise BadInput(
            f"Cannot read {path}: {error.strerror}. A model folder needs config.json, "
            "tokenizer.json and its safetensors files."
        ) from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {error}. Download it again.") from None
    if not isinstance(value, dict):
        raise BadInput(f"{path} does not hold a JSON object. Download it again.")
    return value


def shard_names(folder: Path) -> list[str]:
    if (folder / SINGLE).exists() or not (folder / INDEX).exists():
        return [SINGLE]
    shards = read_object(folder / INDEX).get("weight_map")
    names = sorted(set(map(str, shards.values()))) if isinstance(shards, dict) else []
    if not names or any(Path(name).name != name for name in names):
        raise BadInput(f"{folder / INDEX}: 'weight_map' must name files in the same folder.")
    return names


def list_tensors(folder: Path) -> dict[str, Tensor]:
    safetensors = import_extra("safetensors", "llama")
    tensors = {}
    for path in (folder / name for name in shard_names(folder)):
        try:
            # The library checks the header against the file, but cannot give BF16 to NumPy.
            with safetensors.safe_open(path, "numpy") as checked, path.open("rb") as file:
                length = int.from_bytes(file.read(8), "little")
                header = json.loads(file.read(length))
                names = checked.keys()
        except (OSError, safetensors.SafetensorError) as error:
            raise BadInput(
                f"{path} is missing, corrupt or cut off ({error}). Download it again."
            ) from None
        for name in names:
            start = 8 + length + header[name]["data_offsets"][0]
            tensors[name] = Tensor(path, start, header[name]["dtype"], tuple(header[name]["shape"]))
    return tensors
