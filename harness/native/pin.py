"""The one llama-cpp-python that the engine can use.

Its structs change between releases, and our kernels are compiled against its ggml.h.
"""

VERSION = "0.3.38"
