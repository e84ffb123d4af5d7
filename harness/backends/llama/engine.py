"""The loaded weights and their cache: their arithmetic, their path, and the size of the cache."""

import ctypes
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import llama_cpp
from llama_cpp import LLAMA_LOAD_MODE_NONE

from harness.backends.llama import attention, checks, machine
from harness.backends.llama.attention import Attention
from harness.backends.llama.checks import Result
from harness.backends.llama.compiler import Unavailable
from harness.backends.llama.context import Context
from harness.backends.llama.forking import FEWEST_STATES, MOST_STATES, ForkingScheduler
from harness.backends.llama.model import Model, silence
from harness.backends.llama.plain import PlainScheduler
from harness.backends.llama.portable import kernels
from harness.backends.llama.portable.architectures import EXACTLY_BUILT
from harness.backends.llama.portable.kernels import Kernels
from harness.backends.llama.sampling import NumpySampling, PortableSampling, Sampling
from harness.backends.llama.scheduler import SPARE_CELLS, Scheduler
from harness.backends.llama.shapes import PAGE, SEQUENCES
from harness.digest import digest_file
from harness.documents import brief
from harness.errors import BadInput, InfrastructureError
from harness.generation import RuntimeOptions
from harness.limits import MIB
from harness.weights import Weights

AnyScheduler = Scheduler[Any] | ForkingScheduler[Any] | PlainScheduler[Any]

# A cache that has both this many cells and room for this many cases gains nothing from more.
_AMPLE_CELLS = 12_288
_AMPLE_CASES = 8


# As llama.cpp takes a list of devices: this one is empty, so that no GPU is used.
_NO_DEVICES = (ctypes.c_void_p * 1)()


class _Method(NamedTuple):
    own: Kernels | Attention | None  # what computes in llama.cpp's place
    grain: int | None  # None: one case at a time
    warnings: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        return "batched" if self.grain else "plain"


class Engine:
    """Opening reads only the vocabulary. The tensors are loaded when they are first needed."""

    def __init__(self, weights: Weights, options: RuntimeOptions) -> None:
        silence()
        self._weights, self._stamp = weights, _stamp(weights)
        self._budget = options.memory or machine.default_budget(weights.size_bytes)
        self.threads = options.threads or machine.default_threads()
        self.gpu_layers = machine.gpu_layers(options)
        self._asked = options.arithmetic
        if self._asked not in (None, "portable", "llama.cpp"):
            raise BadInput(f"The arithmetic is portable or llama.cpp, not {brief(self._asked)}.")
        # A build with a GPU may send attention there even when it holds no layer.
        self._cpu_only = not llama_cpp.llama_supports_gpu_offload()
        self._machine = machine.describe_build(self.gpu_layers)
        self._traits = self._remembered(checks.Traits, lambda: checks.try_loading(weights.path))
        self.vocabulary = Model(weights.path, vocab_only=True)
        self._loaded: tuple[bool, Model] | None = None  # and whether for portable arithmetic
        self._closed = False
        self._context: Context | None = None
        self._scheduler: AnyScheduler | None = None

    @property
    def build(self) -> dict[str, str]:
        """Whatever else than weights and request can change an answer."""
        method = self._method
        if isinstance(method.own, Kernels):
            return machine.describe_portable()
        attention = method.own.name if method.own else "llama.cpp"
        flags = {"compiler_flags": method.own.flags} if method.own else {}
        return {**self._machine, "path": method.path, "attention": attention, **flags}

    @property
    def execution(self) -> dict[str, str | int]:
        own = self._method.own
        kernel = {"kernel": own.name} if isinstance(own, Kernels) else {}
        return {"path": self._method.path, "threads": self.threads, **kernel}

    @property
    def warnings(self) -> list[str]:
        return list(self._method.warnings)

    @property
    def rewinds(self) -> bool:
        """Whether its scheduler lets a job take tokens back."""
        return bool(self._method.grain) and not self._traits.state_bytes

    @cached_property
    def sampling(self) -> Sampling:
        own = self._method.own
        return PortableSampling(own) if isinstance(own, Kernels) else NumpySampling()

    def scheduler(self, longest: int, context: int, total: int = 0) -> AnyScheduler:
        """One whose cache holds the `longest` case, and `total` tokens if the budget allows.

        Raises BadInput if the longest case, answer included, does not fit in the budget.
        """
        own, grain, _ = self._method
        present = self._context.cells if self._context else 0
        # The plain path's cache follows from the request alone, as LongRoPE's results depend on it.
        cells = _paged(longest + SPARE_CELLS if grain else context)
        sequences = self._sequences(cells) if grain else 1
        most = self._affordable(cells, sequences, whole_window=isinstance(own, Kernels))
        if grain:
            ample = max(_AMPLE_CELLS, _AMPLE_CASES * longest)
            useful = _paged(min(ample, max(longest, total) + 2 * SPARE_CELLS))
            cells = min(max(present, useful), most)
        if self._scheduler is None or cells != present:
            self._close_context()
            model = self._model(portable=isinstance(own, Kernels))
            self._context = Context(model, cells, sequences, self.threads, own)
            if not grain:
                rolls_back = not (self._traits.window or self._traits.state_bytes)
                self._scheduler = PlainScheduler(self._context, rolls_back)
            elif self._traits.state_bytes:
                self._scheduler = ForkingScheduler(self._context, sequences)
            else:
                self._scheduler = Scheduler(self._context, grain, tiled=not own)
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
        self._unload()
        if not self._closed:
            self.vocabulary.close()
        self._closed = True

    def _model(self, portable: bool) -> Model:
        """The tensors. Each arithmetic rearranges them in its own way, so one is held at a time."""
        if self._loaded is None or self._loaded[0] != portable:
            self._unload()
            self._affordable(PAGE, 1, whole_window=portable)
            self.confirm()
            # Mapped, the weights that are rearranged would be in memory twice.
            settings = {"n_gpu_layers": self.gpu_layers, "load_mode": LLAMA_LOAD_MODE_NONE}
            if portable:
                settings |= {"use_extra_bufts": False, "devices": ctypes.addressof(_NO_DEVICES)}
            self._loaded = portable, Model(self._weights.path, **settings)
        return self._loaded[1]

    def _unload(self) -> None:
        if self._loaded:
            self._loaded[1].close()
        self._loaded = None

    @cached_property
    def _method(self) -> _Method:
        if self._asked == "llama.cpp":
            return self._by_llama_cpp()
        if self.gpu_layers:
            return self._by_llama_cpp(
                "This run uses the GPU, so another machine will not repeat it to the bit. For a "
                "run that any machine repeats, on the CPU, add --arithmetic portable."
            )
        try:
            return self._portably()
        except Unavailable as reason:
            obstacle = f"Portable arithmetic cannot run {self._weights.name} here, since {reason}."
        if self._asked:
            raise BadInput(f"{obstacle} To run it anyway, use --arithmetic llama.cpp.")
        return self._by_llama_cpp(
            f"{obstacle} llama.cpp's runs instead, which another machine may not repeat to the bit."
        )

    def _portably(self) -> _Method:
        architecture = self.vocabulary.metadata("general.architecture")
        if architecture not in EXACTLY_BUILT:
            raise Unavailable(f"it does not cover the architecture {brief(architecture)}")
        own, alone = kernels.load(), self._why_alone(portable=True)
        kinds = not alone, bool(self._traits.state_bytes)
        obstacle = self._remembered(
            checks.Portability,
            lambda: checks.portable_self_test(self._model(True), self.threads, own, *kinds),
            own.name,
            [digest_file(file) for file in kernels.FILES],
        ).obstacle
        if obstacle:
            raise Unavailable(obstacle)
        slow = (
            "Portable arithmetic runs in plain C here, which is many times slower than with AVX2 "
            "or NEON. For speed, use --arithmetic llama.cpp."
        )
        warnings = (slow,) if own.name == "plain" else ()
        return self._alone(own, alone, warnings) if alone else _Method(own, 1, warnings)

    def _by_llama_cpp(self, *warnings: str) -> _Method:
        if alone := self._why_alone(portable=False):
            return self._alone(None, alone, warnings)
        own = attention.compiled() if self._cpu_only else None
        if own and (grain := self._grain(own)):
            return _Method(own, grain, warnings)
        if not (grain := self._grain(None)):
            return self._alone(None, "batches change its logits on this machine", warnings)
        if self._cpu_only and not own:
            warnings += (
                "The engine could not compile its attention, so llama.cpp's slower one runs. It "
                "needs GCC or Clang (as cc, or named in CC), and llama-cpp-python as pip installs "
                "it.",
            )
        return _Method(None, grain, warnings)

    def _alone(self, own: Kernels | None, reason: str, warnings: tuple[str, ...]) -> _Method:
        slow = f"This model answers one case at a time, which is slower, since {reason}."
        return _Method(own, None, (*warnings, slow))

    def _why_alone(self, portable: bool) -> str | None:
        header = self.vocabulary
        original = header.count(".rope.scaling.original_context_length")
        long_rope = 0 < original < header.count(".context_length")
        if long_rope and header.metadata(".rope.scaling.type") not in ("yarn", "linear"):
            return "its LongRoPE factors depend on the size of the whole cache"
        # An expert's kernel depends on how many rows chose it, which a short test could miss.
        kinds = {
            "a recurrent state": self._traits.state_bytes,
            "a sliding window": self._traits.window,
            "a mixture of experts": header.count(".expert_count"),
        }
        has = None if portable else next(filter(kinds.get, kinds), None)
        return has and f"llama.cpp's arithmetic does not keep batches exact with {has}"

    def _sequences(self, cells: int) -> int:
        """With a recurrent state each costs much memory, and they get half of what is spare."""
        if not self._traits.state_bytes:
            return SEQUENCES
        spare = self._budget - self._needed(cells, 0, whole_window=True)
        return min(MOST_STATES, max(FEWEST_STATES, spare // 2 // self._traits.state_bytes))

    def _grain(self, own: Attention | None) -> int | None:
        return self._remembered(
            checks.Exactness,
            lambda: checks.self_test(self._model(False), self.threads, own),
            own and [own.name, own.flags],
        ).grain

    def _remembered(self, kind: type[Result], find: Callable[[], Result], *key: object) -> Result:
        return checks.remembered(kind, [self._weights.digest, self._machine, *key], find)

    def _needed(self, cells: int, sequences: int, *, whole_window: bool) -> int:
        parts = self.vocabulary, self._traits, self._weights.size_bytes, self.threads
        return machine.memory_needed(*parts, cells, sequences, whole_window=whole_window)

    def _affordable(self, least: int, sequences: int, *, whole_window: bool) -> int:
        """The most cells that the budget allows. Raises BadInput if that is under `least`."""
        needed = self._needed(least, sequences, whole_window=whole_window)
        if needed > self._budget:
            raise BadInput(
                f"{self._weights.name} needs {-(-needed // MIB):,} MiB with a cache of {least:,} "
                f"tokens, and the memory budget is {self._budget // MIB:,} MiB. Raise it with "
                "--memory, or use a smaller model, context or max_tokens."
            )
        page = self._needed(PAGE, 0, whole_window=True) - self._needed(0, 0, whole_window=True)
        return least + (self._budget - needed) // page * PAGE

    def _close_context(self) -> None:
        if self._context:
            self._context.close()
        self._context = self._scheduler = None


def _paged(cells: int) -> int:
    return cells + -cells % PAGE


def _stamp(weights: Weights) -> tuple[int, ...]:
    try:
        status = weights.path.stat()
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
