"""The build and the machine: what can change a result, and how much of each resource to use."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

import llama_cpp

from harness.backends.llama.checks import Traits
from harness.backends.llama.model import Model
from harness.backends.llama.shapes import LONGEST_READ, SEQUENCES
from harness.errors import BadInput
from harness.limits import MIB

_DEFAULT_BUDGET = 10 * 1024 * MIB  # leaves a 16 GB laptop usable
_LEAST_BEYOND_WEIGHTS = 3 * 1024 * MIB
_PROCESS = 256 * MIB  # Python, the libraries and the window of waiting requests
_BY_VOCABULARY_ENTRY = 1024 + 2 * 4 * SEQUENCES  # three tokenizers, and two copies of the logits
_BY_CELL_AND_THREAD = 70  # attention.c's scores and its list of cells

# llama.cpp reads these, and each changes which kernels run.
_SWITCHES = ("GGML_CPU_TILED_MM", "GGML_CPU_TILED_MM_FORCE")


def describe_build(layers: int) -> dict[str, str]:
    if "LLAMA_KV_ROWS_DISABLE" in os.environ:
        raise BadInput(
            "LLAMA_KV_ROWS_DISABLE is set, which makes answers depend on the number of threads. "
            "Unset it."
        )
    features = llama_cpp.llama_print_system_info().decode(errors="replace")
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "features": " ".join(features.replace(" = 1", "").replace("|", "").split()),
        "llguidance": version("llguidance"),
        "numpy": version("numpy"),
        **({"gpu_layers": "all" if layers < 0 else str(layers)} if layers else {}),
        **{name: os.environ[name] for name in _SWITCHES if name in os.environ},
    }


def gpu_layers(asked: int | None) -> int:
    """How many layers go to the GPU, as llama.cpp spells it: -1 is all of them."""
    if llama_cpp.llama_supports_gpu_offload():
        return -1 if asked is None else asked
    if asked:
        raise BadInput(
            "GPU layers were asked for, but this build of llama-cpp-python has no GPU. Leave "
            "--gpu-layers out, or reinstall it with a GPU backend (see docs/engine.md)."
        )
    return 0


def default_threads() -> int:
    """One for each physical core that this process may use: more only get in each other's way."""
    affinity = getattr(os, "sched_getaffinity", None)
    count = len(affinity(0)) if affinity else os.cpu_count() or 1
    try:
        paired = Path("/sys/devices/system/cpu/smt/active").read_bytes().strip() == b"1"
    except OSError:
        paired = count > 4
    return max(1, count // 2 if paired else count)


def default_budget(weights_bytes: int) -> int:
    return max(_DEFAULT_BUDGET, weights_bytes + _LEAST_BEYOND_WEIGHTS)


def memory_needs(model: Model, traits: Traits, weights_bytes: int, threads: int) -> tuple[int, int]:
    """Upper estimates, in bytes: with an empty cache, and for each cell of it."""
    width = model.count(".embedding_length")
    inner = max(model.count(".feed_forward_length"), 4 * width)
    activations = 4 * LONGEST_READ * (3 * inner + 8 * width)
    vocabulary = model.vocabulary_size * _BY_VOCABULARY_ENTRY
    mask = 2 * 2 * LONGEST_READ
    fixed = weights_bytes + _PROCESS + vocabulary + activations + traits.state_bytes
    return fixed, traits.cell_bytes + mask + threads * _BY_CELL_AND_THREAD
