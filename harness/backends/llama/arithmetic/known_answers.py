"""The digests that known_answers.c must find, whatever the processor, compiler and kernel.

They belong to the definition. A new operation adds a row; no row ever changes.
"""

KNOWN_ANSWERS = {
    "F32": "fcdd77fdf07957b3",
    "F16": "537c685168393cf6",
    "BF16": "e54dd65c0d49dbea",
    "Q4_0": "03e7865762d7bc64",
    "Q4_1": "6c108f3039dd4b4b",
    "Q5_0": "6b59eedeeda14f57",
    "Q5_1": "d7fd84d2bc993ea0",
    "Q8_0": "ef3b3c32ee4a8f76",
    "Q2_K": "676e0e1ab802242e",
    "Q3_K": "870341620d50b21d",
    "Q4_K": "849da64edbeff11d",
    "Q5_K": "a9f2152cbccef4e5",
    "Q6_K": "75e69220cdba88c6",
    "IQ4_NL": "bc8016bc3ffefd37",
    "IQ4_XS": "d901de5d43070902",
    "MXFP4": "7eb2c46659c1bf0d",
    "attention": "c8bee723f9eeaeca",
    "rotation": "c6c9094abdc2f309",
    "elements": "927c1bfca04fc622",
    "rows": "85df73259f36b88f",
    "sampling": "9556a7520ae556e0",
    "recurrence": "60d406fc374dc819",
    "scan": "cc7bc259a313b8a8",
    "moments": "5d3bf63513fecd19",
    "constants": "ccf156a687e40e47",
    "batches": "0629974a4a6464a9",
    "q8_0 cache": "734541b91755fce2",
    "q4_0 cache": "db1b81fa562e2aaa",
    "hadamard": "98023792b0d901c5",
}
