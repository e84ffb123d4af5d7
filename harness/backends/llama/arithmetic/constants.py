"""The constants of a graph that llama.cpp finds with libm, whose last bit differs between systems.

They are found again here from the file's numbers, as portable arithmetic has it. graph.c puts each
in the place of llama.cpp's, and refuses the node unless the two nearly agree.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

_LLAMA4_TEMPERATURE = 0.1  # no file has it


class Constants(NamedTuple):
    """Each is 0 if the model has none. In the order of `session` in operations.h."""

    yarn_size: float = 0
    attention_scale: float = 0
    temperature: float = 0


def constants_of(metadata: Mapping[str, Any], log: Callable[[float], float]) -> Constants:
    architecture = metadata.get("general.architecture")

    def number(key: str, otherwise: float = 0) -> float:
        value = metadata.get(f"{architecture}.{key}")
        return value if isinstance(value, int | float) and value > 0 else otherwise

    scaling = metadata.get(f"{architecture}.rope.scaling.type")
    stretch = number("rope.scaling.factor") or number("rope.scale_linear", 1)
    growth = 0 if scaling == "none" else 0.1 * log(stretch)
    multiplier = number("rope.scaling.yarn_log_multiplier")
    size, scale = number("rope.scaling.attn_factor", 1), 0.0
    if architecture == "deepseek2":
        if multiplier and scaling == "yarn":
            size /= 1 + growth
        width = number("attention.key_length_mla") or number("attention.key_length", 1)
        gain = size * (1 + growth) * (1 + 10 * multiplier * growth)
        scale = gain * gain / math.sqrt(width)
    elif architecture == "mistral3":
        size /= 1 + multiplier * growth
    if architecture == "llama4":
        return Constants(size, scale, _LLAMA4_TEMPERATURE)
    return Constants(size, scale, number("attention.temperature_scale"))
