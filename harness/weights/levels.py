"""The quantization levels that can be made here, and the number that GGUF gives each."""

from harness.base.documents import suggest
from harness.base.errors import BadInput, import_extra

UNQUANTIZED = ("F16", "BF16", "F32")
CALIBRATED = "+imatrix"  # ends the name of a level that is made with an importance matrix

NEED_A_MATRIX = ("IQ3_XS", "IQ3_XXS", "Q2_K_S", "IQ2_M", "IQ2_S", "IQ2_XS", "IQ2_XXS")
IGNORE_A_MATRIX = (*UNQUANTIZED, "Q8_0")
LEVELS = [
    *("F32", "F16", "BF16", "Q8_0", "Q6_K"),
    *("Q5_K_M", "Q5_K_S", "Q5_1", "Q5_0"),
    *("Q4_K_M", "Q4_K_S", "Q4_1", "Q4_0", "IQ4_NL", "IQ4_XS"),
    *("Q3_K_L", "Q3_K_M", "Q3_K_S", "IQ3_M", "IQ3_S", "Q2_K"),
    *NEED_A_MATRIX,
]
# llama.cpp sorts their weights with qsort, which each C library lets order equal ones its own way.
_NOT_REPEATABLE = ("IQ1_S", "IQ1_M")


def file_types() -> dict[str, int]:
    """Also of the levels that can only be read."""
    kinds = import_extra("gguf", "llama").LlamaFileType
    return {kind.name.split("_", 1)[-1]: kind.value for kind in kinds}


def require_level(level: str, where: str, *, calibrated: bool = False) -> None:
    if level in _NOT_REPEATABLE:
        raise BadInput(
            f"{where}: {level} is not made here, as another system would not get the same file. "
            "Make it with llama-quantize, and name that file."
        )
    if level not in LEVELS:
        hint = suggest(level, LEVELS)
        raise BadInput(f"{where}: '{level}' is not a level that harness can make ({hint}).")
    if level in NEED_A_MATRIX and not calibrated:
        raise BadInput(
            f"{where}: {level} needs an importance matrix. Add `imatrix=FILE`: one from "
            "llama-imatrix, or a text to compute one from."
        )
    if level in IGNORE_A_MATRIX and calibrated:
        raise BadInput(f"{where}: {level} makes no use of a matrix. Leave {CALIBRATED} out.")
