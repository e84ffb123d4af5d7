"""Threads that stay from one batch to the next.

The carried llama.cpp has no OpenMP to keep them, and would start its threads anew for each batch.
That made a lone answer of a small model twice as slow.
"""

import ctypes

from harness.backends.llama.binding import LLAMA

_POLL = 1  # a thread looks for the next batch for a few milliseconds, and then sleeps


class _Parameters(ctypes.Structure):
    """ggml's `ggml_threadpool_params`."""

    _fields_ = (
        ("cpumask", ctypes.c_bool * 512),
        ("n_threads", ctypes.c_int),
        ("prio", ctypes.c_int),
        ("poll", ctypes.c_uint32),
        ("strict_cpu", ctypes.c_bool),
        ("paused", ctypes.c_bool),
    )


class Pool:
    """Attached to a context, which must be freed before it."""

    def __init__(self, context: int, threads: int) -> None:
        make = LLAMA.ggml("ggml_threadpool_new")
        make.restype = ctypes.c_void_p
        self._handle = ctypes.c_void_p(
            make(ctypes.byref(_Parameters(n_threads=threads, poll=_POLL)))
        )
        LLAMA.ggml("llama_attach_threadpool")(ctypes.c_void_p(context), self._handle, self._handle)

    def close(self) -> None:
        LLAMA.ggml("ggml_threadpool_free")(self._handle)
