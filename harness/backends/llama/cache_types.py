"""What a cache of 8 or 4 bits asks of a model, and what it saves."""

import os
from collections.abc import Mapping
from typing import Any

from harness.backends.llama.plan import Traits
from harness.base.errors import BadInput
from harness.base.generation import CacheType

_BLOCK = 32  # numbers that share a scale
_BLOCK_BYTES = {"f16": 64, "q8_0": 34, "q4_0": 18}
_WIDTHS = [f"attention.{part}_length{end}" for part in ("key", "value") for end in ("", "_swa")]
_UNROTATED = "LLAMA_ATTN_ROT_DISABLE"


def with_cache(traits: Traits, cache_type: CacheType) -> Traits:
    """`traits` are measured with f16."""
    sizes = {"cell_bytes": traits.cell_bytes, "window_cell_bytes": traits.window_cell_bytes}
    block, whole = _BLOCK_BYTES[cache_type], _BLOCK_BYTES["f16"]
    return traits.but(**{name: -(-size * block // whole) for name, size in sizes.items()})


def require_quantizable(name: str, traits: Traits, header: Mapping[str, Any]) -> None:
    def number(key: str) -> int:
        return int(header.get(f"{traits.architecture}.{key}", 0))

    if not traits.cell_bytes:
        raise BadInput(f"{name} keeps no keys or values, so leave `cache_type=` out.")
    heads = number("attention.head_count")
    widths = [*filter(None, map(number, _WIDTHS))] or [
        heads and number("embedding_length") // heads
    ]
    if odd := next((width for width in widths if width % _BLOCK), None):
        raise BadInput(
            f"{name} has heads of {odd} numbers, and llama.cpp quantizes a cache only in blocks "
            f"of {_BLOCK}. Leave `cache_type=` out."
        )


def require_rotation() -> None:
    """In portable arithmetic. llama.cpp's records the variable."""
    if _UNROTATED in os.environ:
        raise BadInput(
            f"{_UNROTATED} is set, and portable arithmetic defines a quantized cache with its "
            "rotation. Unset it, or use `arithmetic='llama.cpp'`."
        )
