"""The architectures whose graphs llama.cpp builds from the file's numbers by exact operations.

graph.c sees each node, but not how llama.cpp found its constants and inputs. For others, such as
deepseek2, llama4 and mistral3, that takes libm's logarithm, whose last bit differs between systems.
Read an architecture's source in llama.cpp before adding it.
"""

EXACTLY_BUILT = frozenset(
    {
        *("llama", "smollm3", "granite", "granitemoe", "olmo", "olmo2", "olmoe", "phi2", "phi3"),
        *("qwen2", "qwen2moe", "qwen3", "qwen3moe", "qwen35", "qwen35moe"),
        *("gemma", "gemma2", "gemma3", "gemma4", "lfm2", "lfm2moe", "gpt-oss", "gpt2"),
        *("command-r", "exaone", "exaone4", "glm4", "internlm2", "starcoder2", "mamba"),
    }
)
