"""The loaded weights and their cache, sized for the plan that is chosen for them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from harness.backends.llama import cache_types, checks
from harness.backends.llama.arithmetic import portable
from harness.backends.llama.arithmetic.portable import Attention, Kernels
from harness.backends.llama.arithmetic.sampling import NumpySampling, PortableSampling, Sampling
from harness.backends.llama.binding import machine
from harness.backends.llama.binding.context import Context
from harness.backends.llama.binding.model import LlamaModel, silence, tensors_of
from harness.backends.llama.checks import Remembered
from harness.backends.llama.plan import EnginePlan, Schedule, Traits, choose, gpu_layers
from harness.backends.llama.schedule.forking import FEWEST_STATES, MOST_STATES, ForkingScheduler
from harness.backends.llama.schedule.plain import CHUNK, MOST_COPIES, PlainScheduler
from harness.backends.llama.schedule.scheduler import SPARE_CELLS, Scheduler
from harness.backends.llama.schedule.shapes import LONGEST_READ, PAGE, SEQUENCES
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import CacheType, RuntimeOptions
from harness.base.limits import MIB
from harness.core.digest import digest_file
from harness.weights import Weights
from harness.weights.cache import stamp_of
from harness.weights.header import read_header

AnyScheduler = Scheduler[Any] | ForkingScheduler[Any] | PlainScheduler[Any]

# A cache that has both this many cells and room for this many cases gains nothing from more.
_AMPLE_CELLS = 12_288
_AMPLE_CASES = 8
# What layers with a sliding window may take to keep every token in llama.cpp's arithmetic. It is no
# share of the budget, since how much they keep changes that arithmetic's rounding.
_MOST_FOR_WINDOWS = 2048 * MIB


class Engine:
    """Opening reads only the vocabulary. The tensors are loaded when they are first needed."""

    def __init__(self, weights: Weights, options: RuntimeOptions) -> None:
        silence()
        self._weights, self._stamp = weights, stamp_of(weights.path)
        self._budget = options.memory or machine.default_budget(weights.size_bytes)
        self.threads = options.threads or machine.default_threads()
        self._options, self._build = options, machine.loaded_build()
        self.gpu_layers = gpu_layers(options, self._build)
        self._machine = machine.describe_build(self.gpu_layers)
        self.cache_type: CacheType = options.cache_type or "f16"
        traits = self._remembered(Traits, lambda: checks.try_loading(weights.path))
        if self.cache_type != "f16":
            header = read_header(weights.path).metadata
            cache_types.require_quantizable(weights.name, traits, header)
        self._traits = cache_types.with_cache(traits, self.cache_type)
        self.vocabulary = LlamaModel(weights.path, vocab_only=True)
        self._loaded: tuple[bool, LlamaModel] | None = None  # and whether for portable arithmetic
        self._closed = False
        self._context: Context | None = None
        self._scheduler: AnyScheduler | None = None

    @property
    def build(self) -> dict[str, str]:
        """Whatever else than weights and request can change an answer."""
        if self.plan.portable:
            return machine.describe_portable()
        name = self._own.name if self._own else "llama.cpp"
        window = (
            {"window": f"whole up to {_MOST_FOR_WINDOWS // MIB} MiB"} if self._traits.window else {}
        )
        return {**self._machine, "path": self.plan.path, "attention": name, **window}

    @property
    def execution(self) -> dict[str, str | int]:
        kernel = {"kernel": self._own.name} if isinstance(self._own, Kernels) else {}
        return {"path": self.plan.path, "threads": self.threads, **kernel}

    @property
    def rewinds(self) -> bool:
        """Whether its scheduler lets a job take tokens back."""
        return self.plan.schedule is Schedule.BATCHED

    @cached_property
    def sampling(self) -> Sampling:
        return PortableSampling(self._own) if isinstance(self._own, Kernels) else NumpySampling()

    def scheduler(self, longest: int, context: int, total: int = 0) -> AnyScheduler:
        """One whose cache holds the `longest` case, and `total` tokens if the budget allows.

        Raises BadInput if the longest case, answer included, does not fit in the budget.
        """
        batches = self.plan.schedule is not Schedule.PLAIN
        present = self._context.cells if self._context else 0
        # The plain path's cache follows from the request alone, as LongRoPE's results depend on it.
        cells = _paged(longest + SPARE_CELLS if batches else context)
        sequences = self._sequences(cells) if batches else 1
        whole = self.plan.portable or cells * self._traits.window_cell_bytes <= _MOST_FOR_WINDOWS
        most = self._affordable(
            cells, sequences if batches else 1 + MOST_COPIES, whole_window=whole
        )
        if batches:
            ample = max(_AMPLE_CELLS, _AMPLE_CASES * longest)
            useful = _paged(min(ample, max(longest, total) + 2 * SPARE_CELLS))
            cells = min(max(present, useful), most)
        if self._scheduler is None or cells != present:
            self._close_context()
            model = self._model(self.plan.portable)
            self._context = Context(
                model,
                cells,
                sequences,
                self.threads,
                self._own,
                whole_window=whole,
                cache_type=self.cache_type,
            )
            self._scheduler = self._scheduler_for(self._context, sequences, whole)
        return self._scheduler

    def obstacle(self, schedule: Schedule) -> str | None:
        kernels = portable.load()

        def test(cache_type: CacheType) -> str | None:
            settings = self.threads, kernels, schedule, cache_type
            return self._remembered(
                checks.Portability,
                lambda: checks.portable_self_test(self._model(True), *settings),
                kernels.digest,
                cache_type,
            ).obstacle

        if (found := test("f16")) or self.cache_type == "f16":
            return found
        cache_types.require_rotation()
        return test(self.cache_type)

    def grain(self, own_attention: bool) -> int | None:
        own = portable.load().attention if own_attention else None

        def test(cache_type: CacheType) -> int | None:
            return self._remembered(
                checks.Exactness,
                lambda: checks.self_test(self._model(False), self.threads, own, cache_type),
                own and own.name,
                cache_type,
            ).grain

        return test("f16") and test(self.cache_type)

    def confirm(self) -> None:
        weights, stamp = self._weights, stamp_of(self._weights.path)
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

    def _model(self, portable: bool) -> LlamaModel:
        """The tensors. Each arithmetic rearranges them in its own way, so one is held at a time."""
        if self._loaded is None or self._loaded[0] != portable:
            self._unload()
            self._affordable(PAGE, 1, whole_window=portable)
            self.confirm()
            model = tensors_of(self._weights.path, self.gpu_layers, portable=portable)
            self._loaded = portable, model
        return self._loaded[1]

    def _unload(self) -> None:
        if self._loaded:
            self._loaded[1].close()
        self._loaded = None

    @cached_property
    def plan(self) -> EnginePlan:
        return choose(self._weights.name, self._traits, self._options, self._build, self)

    @cached_property
    def _own(self) -> Kernels | Attention | None:
        """What computes in llama.cpp's place."""
        if self.plan.portable:
            return portable.load()
        return portable.load().attention if self.plan.own_attention else None

    def _scheduler_for(self, context: Context, sequences: int, whole_window: bool) -> AnyScheduler:
        match self.plan.schedule:
            case Schedule.BATCHED:
                return Scheduler(context, self.plan.grain, not self._own, joint=self.plan.portable)
            case Schedule.FORKING:
                return ForkingScheduler(context, sequences)
            case Schedule.PLAIN:
                window, recurrent = self._traits.window, bool(self._traits.state_bytes)
                reach = context.cells if whole_window else window + LONGEST_READ
                if window and recurrent:
                    reach = 0  # a copy of the state has the window's cells too, and moves them
                return PlainScheduler(context, 1 if self.plan.portable else CHUNK, reach, recurrent)

    def _sequences(self, cells: int) -> int:
        """With a recurrent state each costs much memory, and they get half of what is spare."""
        if not self._traits.state_bytes:
            return SEQUENCES
        spare = self._budget - self._needed(cells, 0, whole_window=True)
        return min(MOST_STATES, max(FEWEST_STATES, spare // 2 // self._traits.state_bytes))

    def _remembered(
        self, kind: type[Remembered], find: Callable[[], Remembered], *key: object
    ) -> Remembered:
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
                "`memory=`, or use a smaller model, context or max_tokens."
            )
        page = self._needed(PAGE, 0, whole_window=True) - self._needed(0, 0, whole_window=True)
        return least + (self._budget - needed) // page * PAGE

    def _close_context(self) -> None:
        if self._context:
            self._context.close()
        self._context = self._scheduler = None


def _paged(cells: int) -> int:
    return cells + -cells % PAGE
