"""Load a GGUF and evaluate two tokens, as a program of its own: `python -m ... FILE`.

llama.cpp aborts its process on some damaged files, so a file is first tried here. Prints the
model's `Traits` as JSON; llama.cpp's errors go to standard error.
"""

import ctypes
import json
import sys
from pathlib import Path

import llama_cpp

from harness.backends.llama.binding.context import Context
from harness.backends.llama.binding.model import LlamaModel
from harness.backends.llama.plan import Traits
from harness.backends.llama.schedule.shapes import TokenRun
from harness.base.errors import HarnessError

_ERROR = 4  # in ggml.h. llama-cpp-python 0.3.38 takes this level for debugging, and hides it


def _print_errors(level: int, text: bytes, _: object) -> None:
    if level == _ERROR:
        sys.stderr.buffer.write(text)
        sys.stderr.flush()


def _traits(path: Path) -> Traits:
    model = LlamaModel(path, n_gpu_layers=0, use_extra_bufts=False)
    model.tokenize("Olá, {42}\n", special=True)
    context = Context(model, 256, 1, 1)
    whole, partial = [], []
    for position in range(2):
        context.step([TokenRun(0, position, [0])])
        whole.append(context.state_bytes(0))
        partial.append(context.state_bytes(0, partial=True))
    context.close()
    window = llama_cpp.llama_model_n_swa(model.handle)
    recurrent = llama_cpp.llama_model_is_recurrent(model.handle)
    recurrent |= llama_cpp.llama_model_is_hybrid(model.handle)
    original = model.count(".rope.scaling.original_context_length")
    stretched = 0 < original < model.count(".context_length")
    return Traits(
        architecture=model.metadata("general.architecture") or "",
        cell_bytes=whole[1] - whole[0],
        window=window,
        window_cell_bytes=partial[1] - partial[0] if window else 0,
        state_bytes=whole[0] if recurrent else 0,
        experts=model.count(".expert_count"),
        long_rope=stretched and model.metadata(".rope.scaling.type") not in ("yarn", "linear"),
    )


if __name__ == "__main__":
    callback = llama_cpp.llama_log_callback(_print_errors)
    llama_cpp.llama_log_set(callback, ctypes.c_void_p())
    try:
        print(json.dumps(_traits(Path(sys.argv[1])).model_dump()))
    except HarnessError:
        sys.exit(1)
