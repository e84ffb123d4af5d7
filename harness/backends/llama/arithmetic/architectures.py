"""The architectures whose graphs llama.cpp builds from the file's numbers by exact operations.

graph.c sees each node, but not how llama.cpp found its constants and inputs. Read an architecture's
source in llama.cpp before adding it: whatever comes from libm there needs a place in constants.py.
"""

EXACTLY_BUILT = frozenset(
    {
        *("llama", "llama4", "mistral3", "smollm3", "olmo", "olmo2", "olmoe", "phi2", "phi3"),
        *("qwen2", "qwen2moe", "qwen3", "qwen3moe", "qwen35", "qwen35moe"),
        *("qwen3next", "qwen3vl", "qwen3vlmoe", "granite", "granitemoe", "granitehybrid"),
        *("gemma", "gemma2", "gemma3", "gemma3n", "gemma4", "lfm2", "lfm2moe", "gpt-oss", "gpt2"),
        *("command-r", "exaone", "exaone4", "glm4", "glm4moe", "deepseek2", "internlm2"),
        *("starcoder2", "mamba", "nemotron_h", "nemotron_h_moe"),
    }
)
