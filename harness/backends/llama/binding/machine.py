"""The build and the machine: what can change a result, and how much of each resource to use."""

import ctypes
import os
import platform
import re
import sys
from importlib.metadata import version

import llama_cpp
import psutil

from harness.backends.llama.arithmetic import portable
from harness.backends.llama.binding import LLAMA
from harness.backends.llama.binding.model import LIBC, LlamaModel
from harness.backends.llama.plan import Build, Traits
from harness.backends.llama.schedule.shapes import LONGEST_READ, PAGE, SEQUENCES
from harness.base.errors import BadInput
from harness.base.generation import Arithmetic
from harness.base.limits import MIB

_DEFAULT_BUDGET = 10 * 1024 * MIB  # leaves a 16 GB laptop usable
_LEAST_BEYOND_WEIGHTS = 3 * 1024 * MIB
_PROCESS = 256 * MIB  # Python, the libraries and the window of waiting requests
_BY_VOCABULARY_ENTRY = 1024 + 2 * 4 * SEQUENCES  # three tokenizers, and two copies of the logits
_BY_CELL_AND_THREAD = 204  # attention's scores and its list of cells
_BY_COLUMN_AND_THREAD = 192  # 64 tokens' activations as 16-bit integers, with their scales

# llama.cpp's backends read many variables, some of which choose kernels. These others belong to its
# programs, or hold secrets.
_SWITCH = re.compile(r"(?!LLAMA_ARG_|LLAMA_CACHE|.*(KEY|TOKEN|SECRET))(LLAMA|GGML)_\w+")
_SPOILERS = {
    "LLAMA_KV_ROWS_DISABLE": "makes answers depend on the number of threads",
    "LLAMA_MOE_RANDOM_ROUTING": "makes a model choose its experts at random",
}


def loaded_build() -> Build:
    return Build(has_gpu=llama_cpp.llama_supports_gpu_offload(), is_pinned=LLAMA.is_pinned)


def describe_portable() -> dict[str, str]:
    """Nothing of the machine, since nothing of it can change an answer."""
    return {"arithmetic": portable.NAME, "llguidance": version("llguidance")}


def describe_build(layers: int) -> dict[str, str]:
    """All that can change an answer in llama.cpp's arithmetic."""
    for name, harm in _SPOILERS.items():
        if name in os.environ:
            raise BadInput(f"{name} is set, which {harm}. Unset it.")
    switches = {
        name: value if re.fullmatch(r"[\w.,-]{0,32}", value) else "set"  # never a path
        for name, value in sorted(os.environ.items())
        if _SWITCH.fullmatch(name)
    }
    features = llama_cpp.llama_print_system_info().decode(errors="replace")
    return {
        "arithmetic": Arithmetic.LLAMA_CPP.value,
        "system": f"{platform.system()} {platform.machine()}",
        "features": " ".join(features.replace(" = 1", "").replace("|", "").split()),
        **({"library": LLAMA.carried.digest[-8:]} if LLAMA.carried else {}),
        "llguidance": version("llguidance"),
        "numpy": version("numpy"),
        **({"gpu_layers": "all" if layers < 0 else str(layers)} if layers else {}),
        **switches,
    }


def default_threads() -> int:
    """One for each physical core that this process may use: more only get in each other's way."""
    if sys.platform == "darwin" and (fast := _performance_cores()):
        return fast
    affinity = getattr(os, "sched_getaffinity", None)
    count = len(affinity(0)) if affinity else os.cpu_count() or 1
    every = os.cpu_count() or count
    return max(1, count * (psutil.cpu_count(logical=False) or every) // every)


def _performance_cores() -> int:
    """Of a Mac. Each step would wait for the share of an efficiency core."""
    count, size = ctypes.c_int32(), ctypes.c_size_t(4)
    for name in (b"hw.perflevel0.physicalcpu", b"hw.physicalcpu"):
        if LIBC.sysctlbyname(name, ctypes.byref(count), ctypes.byref(size), None, 0) == 0:
            return count.value
    return 0


def default_budget(weights_bytes: int) -> int:
    return max(_DEFAULT_BUDGET, weights_bytes + _LEAST_BEYOND_WEIGHTS)


def memory_needed(
    model: LlamaModel,
    traits: Traits,
    weights_bytes: int,
    threads: int,
    cells: int,
    sequences: int,
    *,
    whole_window: bool,
) -> int:
    """An upper estimate, in bytes. `whole_window`: sliding-window layers keep every cell too."""
    width = model.count(".embedding_length")
    inner = max(model.count(".feed_forward_length"), 4 * width)
    activations = 4 * LONGEST_READ * (3 * inner + 8 * width)
    activations += threads * inner * _BY_COLUMN_AND_THREAD
    vocabulary = model.vocabulary_size * _BY_VOCABULARY_ENTRY
    mask = 2 * 2 * LONGEST_READ
    fixed = weights_bytes + _PROCESS + vocabulary + activations + sequences * traits.state_bytes
    masks = mask * (2 if traits.window else 1)
    each = traits.cell_bytes + masks + threads * _BY_CELL_AND_THREAD
    in_window = traits.window * sequences + LONGEST_READ + PAGE
    unkept = 0 if whole_window else max(0, cells - in_window)
    return fixed + cells * each - unkept * traits.window_cell_bytes
