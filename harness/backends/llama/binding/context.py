"""A llama.cpp context: the one place that evaluates tokens and edits the cache."""

import ctypes
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import llama_cpp
import numpy as np

from harness.backends.llama.arithmetic.portable import Attention, Kernels
from harness.backends.llama.binding import LLAMA
from harness.backends.llama.binding.model import LIBC, LlamaModel
from harness.backends.llama.binding.threads import Pool
from harness.backends.llama.schedule.shapes import LONGEST_READ, Logits, TokenRun
from harness.base.errors import InfrastructureError
from harness.base.generation import CacheType

_BELOW_BLAS = 28  # rows; llama.cpp hands a product of 32 or more to BLAS, if it is built with it
_PARTIAL = llama_cpp.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY
_ACCELERATOR = 3  # ggml's GGML_BACKEND_DEVICE_TYPE_ACCEL


class Uncovered(InfrastructureError):
    """Portable arithmetic met a node that it does not define, and stopped there."""

    def __str__(self) -> str:  # `args` has the reason alone, so that a cluster can pickle it
        reason = self.args[0]
        return f"Portable arithmetic cannot go on, since {reason}. Use `arithmetic='llama.cpp'`."


def has_accelerator() -> bool:
    find = LLAMA.ggml("ggml_backend_dev_by_type")
    find.restype = ctypes.c_void_p
    return bool(find(_ACCELERATOR))


class Context:
    """`cells` tokens of cache, which up to `sequences` sequences share.

    A step may have as many rows as there are sequences, or `outputs`. `own` computes nodes in
    llama.cpp's place. Portable kernels rearrange the weights, which nothing else can then use.
    With `whole_window`, as with them, layers with a sliding window keep every token.
    """

    def __init__(
        self,
        model: LlamaModel,
        cells: int,
        sequences: int,
        threads: int,
        own: Attention | Kernels | None = None,
        outputs: int = 0,
        *,
        whole_window: bool = False,
        cache_type: CacheType = "f16",
    ) -> None:
        # Read as a string by strlen, which makes it llama.cpp's "should I stop?" callback.
        self._stop = ctypes.create_string_buffer(2)
        params = llama_cpp.llama_context_default_params()
        params.n_ctx = cells
        params.n_batch = params.n_ubatch = LONGEST_READ
        params.n_seq_max, params.n_outputs_max = sequences, max(sequences, outputs)
        params.n_threads = params.n_threads_batch = threads
        params.kv_unified = params.no_perf = True
        params.swa_full = whole_window
        params.type_k = params.type_v = getattr(llama_cpp, f"GGML_TYPE_{cache_type.upper()}")
        params.abort_callback = ctypes.cast(LIBC.strlen, llama_cpp.ggml_abort_callback)
        params.abort_callback_data = ctypes.cast(self._stop, ctypes.c_void_p)
        if own:
            params.cb_eval = llama_cpp.ggml_backend_sched_eval_callback(own.hook)
        self._session = own.session(model.header) if isinstance(own, Kernels) else None
        if self._session:
            params.cb_eval_user_data = ctypes.addressof(self._session)
            params.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED
            params.op_offload = params.offload_kqv = False
            params.swa_full = True  # a window's cache would wrap round, out of token order
            if has_accelerator():
                params.n_ubatch = _BELOW_BLAS
        handle = llama_cpp.llama_init_from_model(model.handle, params)
        memory = llama_cpp.llama_get_memory(handle) if handle else None
        if not handle or not memory:
            raise InfrastructureError(
                f"llama.cpp could not make a cache of {cells:,} tokens. Free some memory, or give "
                "the engine a smaller budget with `memory=`."
            )
        self.cells = cells
        self._handle, self._memory = handle, memory
        self._vocabulary_size = model.vocabulary_size
        self._batch = llama_cpp.llama_batch_init(LONGEST_READ, 0, 1)
        self._worker = ThreadPoolExecutor(1, "llama")
        self._pools: list[Pool] = []
        self.use_threads(threads)

    def close(self) -> None:
        self._worker.shutdown()
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self._handle)
        for pool in self._pools:
            pool.close()

    def use_threads(self, threads: int) -> None:
        llama_cpp.llama_set_n_threads(self._handle, threads, threads)
        if LLAMA.carried:
            self._pools.append(Pool(self._handle, threads))

    def read(self, *runs: TokenRun) -> None:
        self._evaluate(runs, logits=False)

    def step(self, runs: Sequence[TokenRun]) -> Logits:
        rows = self._evaluate(runs, logits=True)
        logits = llama_cpp.llama_get_logits(self._handle)
        return np.ctypeslib.as_array(logits, (rows, self._vocabulary_size))

    def share(self, source: int, target: int, start: int, end: int = -1) -> None:
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, start, end)

    def drop(self, sequence: int, start: int = 0) -> None:
        llama_cpp.llama_memory_seq_rm(self._memory, sequence, start, -1)

    def clear(self) -> None:
        llama_cpp.llama_memory_clear(self._memory, False)

    def state_bytes(self, sequence: int, partial: bool = False) -> int:
        """`partial`: only of the window or the recurrent state, if the model has one."""
        flags = _PARTIAL if partial else 0
        return int(llama_cpp.llama_state_seq_get_size_ext(self._handle, sequence, flags))

    def state(self) -> bytes:
        room = (ctypes.c_uint8 * self.state_bytes(0, partial=True))()
        if not llama_cpp.llama_state_seq_get_data_ext(self._handle, room, len(room), 0, _PARTIAL):
            raise InfrastructureError("llama.cpp could not copy the model's state. Try again.")
        return bytes(room)

    def restore(self, state: bytes) -> None:
        data = (ctypes.c_uint8 * len(state)).from_buffer_copy(state)
        if not llama_cpp.llama_state_seq_set_data_ext(self._handle, data, len(state), 0, _PARTIAL):
            raise InfrastructureError("llama.cpp could not restore the model's state. Try again.")

    def _evaluate(self, runs: Sequence[TokenRun], logits: bool) -> int:
        batch, row = self._batch, 0
        for sequence, start, tokens in runs:
            for position, token in enumerate(tokens, start):
                batch.token[row], batch.pos[row], batch.logits[row] = token, position, logits
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, sequence
                row += 1
        batch.n_tokens = row
        # On another thread, so that this one can hear Ctrl-C and end the computation early.
        self._stop.value = b""
        call = self._worker.submit(llama_cpp.llama_decode, self._handle, batch)
        try:
            while not call.done():
                wait([call], timeout=0.2)  # Windows does not interrupt an endless wait
        except BaseException:
            self._stop.value = b"x"
            wait([call])
            raise
        if status := call.result():
            raise InfrastructureError(
                f"llama.cpp failed to evaluate a batch (status {status}). If memory is short, "
                "give the engine a smaller budget with `memory=`."
            )
        if self._session and self._session.refusal:
            raise Uncovered(self._session.refusal)
        return row
