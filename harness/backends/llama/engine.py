"""The loaded weights and their cache: which path they take, and how large the cache may be."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import llama_cpp

from harness.backends.llama import attention, checks, machine
from harness.backends.llama.answer import Answer
from harness.backends.llama.attention import Attention
from harness.backends.llama.checks import Result
from harness.backends.llama.context import Context
from harness.backends.llama.model import Model, silence
from harness.backends.llama.plain import PlainScheduler
from harness.backends.llama.scheduler import SPARE_CELLS, Scheduler
from harness.backends.llama.shapes import SEQUENCES
from harness.digest import digest_file
from harness.errors import BadInput, InfrastructureError
from harness.generation import RuntimeOptions
from harness.limits import MIB
from harness.weights import Weights

AnyScheduler = Scheduler[Answer] | PlainScheduler[Answer]

_PAGE = 256  # llama.cpp rounds a cache up to a multiple of this many cells
# A cache that has both this many cells and room for this many cases gains nothing from more.
_AMPLE_CELLS = 12_288
_AMPLE_CASES = 8


class _Batching(NamedTuple):
    grain: int
    attention: Attention | None  # None: llama.cpp's


class Engine:
    """Opening reads only the vocabulary. The tensors are loaded when they are first needed."""

    def __init__(self, weights: Weights, options: RuntimeOptions) -> None:
        silence()
        self._weights, self._stamp = weights, _stamp(weights)
        self._budget = options.memory or machine.default_budget(weights.size_bytes)
        self.threads = options.threads or machine.default_threads()
        self.gpu_layers = machine.gpu_layers(options.gpu_layers)
        # A build with a GPU may send attention there even when it holds no layer.
        self._cpu_only = not llama_cpp.llama_supports_gpu_offload()
        self.build = machine.describe_build(self.gpu_layers)
        self._traits = self._remembered(checks.Traits, lambda: checks.try_loading(weights.path))
        self.vocabulary = Model(weights.path, vocab_only=True)
        self._models = [self.vocabulary]
        self._context: Context | None = None
        self._scheduler: AnyScheduler | None = None

    @property
    def batched(self) -> bool:
        return self._batching is not None

    @property
    def attention(self) -> str:
        own = self._batching and self._batching.attention
        return own.name if own else "llama.cpp"

    @property
    def lacks_compiler(self) -> bool:
        return self.batched and self._cpu_only and not self._compiled

    def scheduler(self, longest: int, context: int, total: int = 0) -> AnyScheduler:
        """One whose cache holds the `longest` case, and `total` tokens if the budget allows.

        Raises BadInput if the longest case, answer included, does not fit in the budget.
        """
        present = self._context.cells if self._context else 0
        # The plain path's cache follows from the request alone, as LongRoPE's results depend on it.
        cells = _paged(longest + SPARE_CELLS if self.batched else context)
        most = self._affordable(cells)
        if self.batched:
            ample = max(_AMPLE_CELLS, _AMPLE_CASES * longest)
            useful = _paged(min(ample, max(longest, total) + 2 * SPARE_CELLS))
            cells = max(present, min(useful, most))
        if self._scheduler is None or cells != present:
            self._close_context()
            if self._batching:
                grain, own = self._batching
                self._context = Context(self._model, cells, SEQUENCES, self.threads, own)
                self._scheduler = Scheduler(self._context, grain, tiled=not own)
            else:
                self._context = Context(self._model, cells, 1, self.threads)
                self._scheduler = PlainScheduler(self._context, self._traits.rolls_back)
        return self._scheduler

    def confirm(self) -> None:
        weights, stamp = self._weights, _stamp(self._weights)
        if stamp != self._stamp and (not stamp or digest_file(weights.path) != weights.digest):
            raise InfrastructureError(
                f"The weights in {weights.path} have changed or gone since they were opened. "
                "Restore the file and resume."
            )

    def close(self) -> None:
        self._close_context()
        while self._models:
            self._models.pop().close()

    @cached_property
    def _model(self) -> Model:
        self._affordable(_PAGE)
        # Mapped, the weights that llama.cpp repacks would be in memory twice.
        mode = llama_cpp.LLAMA_LOAD_MODE_NONE
        self.confirm()
        self._models.append(Model(self._weights.path, n_gpu_layers=self.gpu_layers, load_mode=mode))
        return self._models[-1]

    @cached_property
    def _compiled(self) -> Attention | None:
        return attention.compiled() if self._cpu_only else None

    @cached_property
    def _batching(self) -> _Batching | None:
        """None if this model must take the plain path."""
        header = self.vocabulary
        # An expert's kernel depends on how many rows chose it, and LongRoPE's factors on the size
        # of the whole cache. A short test could miss either.
        original = header.count(".rope.scaling.original_context_length")
        long_rope = 0 < original < header.count(".context_length")
        long_rope &= header.metadata(".rope.scaling.type") not in ("yarn", "linear")
        if not self._traits.rolls_back or header.count(".expert_count") or long_rope:
            return None
        return (self._compiled and self._tested(self._compiled)) or self._tested(None)

    def _tested(self, own: Attention | None) -> _Batching | None:
        grain = self._remembered(
            checks.Exactness,
            lambda: checks.self_test(self._model, self.threads, own),
            own and own.name,
        ).grain
        return _Batching(grain, own) if grain else None

    def _remembered(self, kind: type[Result], find: Callable[[], Result], *key: object) -> Result:
        return checks.remembered(kind, [self._weights.digest, self.build, *key], find)

    def _affordable(self, least: int) -> int:
        """The most cells that the budget allows. Raises BadInput if that is under `least`."""
        fixed, each = machine.memory_needs(
            self.vocabulary, self._traits, self._weights.size_bytes, self.threads
        )
        needed = fixed + least * each
        if needed > self._budget:
            raise BadInput(
                f"{self._weights.name} needs {-(-needed // MIB):,} MiB with a cache of {least:,} "
                f"tokens, and the memory budget is {self._budget // MIB:,} MiB. Raise it with "
                "--memory, or use a smaller model, context or max_tokens."
            )
        return (self._budget - fixed) // each // _PAGE * _PAGE

    def _close_context(self) -> None:
        if self._context:
            self._context.close()
        self._context = self._scheduler = None


def _paged(cells: int) -> int:
    return cells + -cells % _PAGE


def _stamp(weights: Weights) -> tuple[int, ...]:
    try:
        status = weights.path.stat()
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
