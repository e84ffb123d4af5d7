"""Every call into llama.cpp. Importing this decides which build `import llama_cpp` gives."""

from harness.native import llama

LLAMA = llama.load()
