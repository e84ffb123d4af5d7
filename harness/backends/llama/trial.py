"""Load a GGUF and evaluate two tokens, as a program of its own: `python -m ... FILE`.

llama.cpp aborts its process on some damaged files, so a file is first tried here. Prints the
model's `Traits` as JSON; llama.cpp's errors go to standard error.
"""

import json
import sys
from pathlib import Path

import llama_cpp

from harness.backends.llama.context import Context
from harness.backends.llama.model import Model
from harness.backends.llama.shapes import Run
from harness.errors import HarnessError


def _traits(path: Path) -> dict[str, int]:
    model = Model(path, n_gpu_layers=0, use_extra_bufts=False)
    model.tokenize("Olá, {42}\n", special=True)
    context = Context(model, 256, 1, 1)
    sizes = []
    for position in range(2):
        context.step([Run(0, position, [0])])
        sizes.append(context.state_bytes(0))
    context.close()
    return {
        "cell_bytes": sizes[1] - sizes[0],
        "state_bytes": sizes[0],
        "rolls_back": not (
            llama_cpp.llama_model_is_recurrent(model.handle)
            or llama_cpp.llama_model_is_hybrid(model.handle)
            or llama_cpp.llama_model_n_swa(model.handle)
        ),
    }


if __name__ == "__main__":
    llama_cpp._logger.set_verbose(False)
    try:
        print(json.dumps(_traits(Path(sys.argv[1]))))
    except HarnessError:
        sys.exit(1)
