"""The quantization levels that can be made here, and the number that GGUF gives each."""

from harness.base.documents import suggest
from harness.base.errors import BadInput, import_extra

UNQUANTIZED = ("F16", "BF16", "F32")

# The levels below these need an importance matrix, and so a calibration text.
LEVELS = [
    *("F32", "F16", "BF16", "Q8_0", "Q6_K"),
    *("Q5_K_M", "Q5_K_S", "Q5_1", "Q5_0"),
    *("Q4_K_M", "Q4_K_S", "Q4_1", "Q4_0", "IQ4_NL", "IQ4_XS"),
    *("Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K"),
]


def file_types() -> dict[str, int]:
    """Also of the levels that can only be read."""
    kinds = import_extra("gguf", "llama").LlamaFileType
    return {kind.name.split("_", 1)[-1]: kind.value for kind in kinds}


def require_level(level: str, where: str) -> None:
    if level not in LEVELS:
        hint = suggest(level, LEVELS)
        raise BadInput(f"{where}: '{level}' is not a level that harness can make ({hint}).")
