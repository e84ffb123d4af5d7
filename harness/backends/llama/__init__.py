"""The in-process engine on llama.cpp.

A case's tokens and log-probabilities depend only on the weights, the request and the repeat. In
portable arithmetic that takes one rule of batching: a case's cells in the shared cache stay in the
order of its tokens. `schedule/shapes.py` has the rules for llama.cpp's arithmetic.

| here | job |
|---|---|
| `plan.py`, `engine.py` | choose the arithmetic and the path; hold the weights and size the cache |
| `text/` | from a request to tokens and a grammar |
| `schedule/` | batches, shared prefixes and drafts, without calling llama.cpp |
| `arithmetic/` | what replaces nodes of llama.cpp's graph, from its `cb_eval` callback |
| `binding/` | every call into llama.cpp |
"""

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
