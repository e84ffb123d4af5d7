"""The quantization levels that can be made here, by the number that GGUF gives each."""

from harness.base.documents import suggest
from harness.base.errors import BadInput

UNQUANTIZED = ("F16", "BF16", "F32")

# The levels below these need an importance matrix, and so a calibration text.
FILE_TYPES = {
    "F32": 0,
    "F16": 1,
    "BF16": 32,
    "Q8_0": 7,
    "Q6_K": 18,
    "Q5_K_M": 17,
    "Q5_K_S": 16,
    "Q5_1": 9,
    "Q5_0": 8,
    "Q4_K_M": 15,
    "Q4_K_S": 14,
    "Q4_1": 3,
    "Q4_0": 2,
    "IQ4_NL": 25,
    "IQ4_XS": 30,
    "Q3_K_L": 13,
    "Q3_K_M": 12,
    "Q3_K_S": 11,
    "Q2_K": 10,
}


def require_level(level: str, where: str) -> None:
    if level not in FILE_TYPES:
        raise BadInput(
            f"{where}: '{level}' is not a level that harness can make "
            f"({suggest(level, list(FILE_TYPES))})."
        )
