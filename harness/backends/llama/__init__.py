"""The in-process engine on llama.cpp. docs/engine.md states its promise and how it is kept."""

import logging
from functools import partial

from harness.base.errors import import_extra
from harness.base.generation import Arithmetic, Backend, RuntimeOptions
from harness.native import carried
from harness.native.llama import load as load_llama_cpp
from harness.weights import ModelSpec, resolve_weights

log = logging.getLogger(__name__)


def open_llama(model: ModelSpec, options: RuntimeOptions) -> Backend:
    load_llama_cpp()  # its errors come before any download
    # No caveat of the run: a replay on this processor would find it missing from an honest one.
    if options.arithmetic is not Arithmetic.LLAMA_CPP and carried.instruction_sets() == ["plain"]:
        log.warning(
            "Portable arithmetic runs in plain C here, which is many times slower than with AVX2 "
            "or NEON. For speed, use `arithmetic='llama.cpp'`."
        )
    import_extra("llguidance", "llama")
    from harness.backends.llama.backend import LlamaBackend  # importing it loads llama.cpp
    from harness.backends.llama.importance import measure

    return LlamaBackend(resolve_weights(model, partial(measure, options=options)), options)
