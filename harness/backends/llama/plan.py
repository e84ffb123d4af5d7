"""How a model will run: in which arithmetic, and on which path. Nothing here loads or computes."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Protocol

from harness.backends.llama.arithmetic.architectures import EXACTLY_BUILT
from harness.base.documents import Model
from harness.base.errors import BadInput
from harness.base.generation import Arithmetic, RuntimeOptions
from harness.core.strict_json import brief


class Traits(Model):
    """Of a model's file."""

    architecture: str
    cell_bytes: int  # of cache, for each token
    window: int  # the tokens that its sliding-window layers see; 0 if it has none
    window_cell_bytes: int  # those layers' part of `cell_bytes`
    state_bytes: int  # of recurrent state, for each sequence; 0 if it has none
    experts: int
    long_rope: bool


@dataclass(frozen=True)
class Build:
    """Of the llama.cpp that is loaded."""

    has_gpu: bool
    is_pinned: bool  # our kernels read its structs, and any other's would corrupt memory


class Schedule(Enum):
    BATCHED = auto()
    FORKING = auto()  # batched, for a recurrent state, which cannot be rolled back
    PLAIN = auto()  # one case at a time


@dataclass(frozen=True)
class EnginePlan:
    arithmetic: Arithmetic
    schedule: Schedule
    grain: int = 1  # a batch's rows are a multiple of it
    own_attention: bool = False  # in llama.cpp's arithmetic: whether portable attention runs
    warnings: tuple[str, ...] = ()

    @property
    def portable(self) -> bool:
        return self.arithmetic is Arithmetic.PORTABLE

    @property
    def path(self) -> str:
        """As a run records it."""
        return "plain" if self.schedule is Schedule.PLAIN else "batched"

    def after(self, warning: str) -> "EnginePlan":
        return replace(self, warnings=(warning, *self.warnings))


class SelfTests(Protocol):
    """What only running the model can show. Each is asked only if the plan depends on it."""

    def obstacle(self, schedule: Schedule) -> str | None:
        """Why portable arithmetic cannot serve the model, in words that can follow "since"."""

    def grain(self, own_attention: bool) -> int | None:
        """The least at which llama.cpp's arithmetic keeps batches exact. None: at none."""


def gpu_layers(options: RuntimeOptions, build: Build) -> int:
    """How many layers go to the GPU, as llama.cpp spells it: -1 is all of them."""
    asked = options.gpu_layers
    if options.arithmetic is Arithmetic.PORTABLE:
        if asked:
            raise BadInput("Portable arithmetic runs on the CPU. Leave `gpu_layers=` out.")
        return 0
    if build.has_gpu:
        return -1 if asked is None else asked
    if asked:
        raise BadInput(
            "GPU layers were asked for, but this build of llama.cpp has no GPU. Leave "
            "`gpu_layers=` out, or install a llama-cpp-python with one (see docs/installing.md)."
        )
    return 0


def choose(
    name: str, traits: Traits, options: RuntimeOptions, build: Build, tests: SelfTests
) -> EnginePlan:
    if options.arithmetic is Arithmetic.LLAMA_CPP:
        return _by_llama_cpp(traits, build, tests)
    if gpu_layers(options, build):
        return _by_llama_cpp(traits, build, tests).after(
            "This run uses the GPU, so another machine will not repeat it to the bit. For a "
            "run that any machine repeats, on the CPU, add `arithmetic='portable'`."
        )
    plan = _portably(traits)
    if not (reason := _uncovered(traits, build) or tests.obstacle(plan.schedule)):
        return plan
    obstacle = f"Portable arithmetic cannot run {name} here, since {reason}."
    if options.arithmetic:
        raise BadInput(f"{obstacle} To run it anyway, use `arithmetic='llama.cpp'`.")
    return _by_llama_cpp(traits, build, tests).after(
        f"{obstacle} llama.cpp's runs instead, which another machine may not repeat to the bit."
    )


_LONG_ROPE = "its LongRoPE factors depend on the size of the whole cache"


def _uncovered(traits: Traits, build: Build) -> str | None:
    if not build.is_pinned:
        return "your llama.cpp is not the one inside llama-cpp-python"
    if traits.architecture not in EXACTLY_BUILT:
        return f"it does not cover the architecture {brief(traits.architecture)}"
    return None


def _portably(traits: Traits) -> EnginePlan:
    if traits.long_rope:
        return _alone(Arithmetic.PORTABLE, _LONG_ROPE)
    return EnginePlan(
        Arithmetic.PORTABLE, Schedule.FORKING if traits.state_bytes else Schedule.BATCHED
    )


def _by_llama_cpp(traits: Traits, build: Build, tests: SelfTests) -> EnginePlan:
    if traits.long_rope:
        return _alone(Arithmetic.LLAMA_CPP, _LONG_ROPE)
    # An expert's kernel depends on how many rows chose it, which a short test could miss.
    inexact = {
        "a recurrent state": traits.state_bytes,
        "a sliding window": traits.window,
        "a mixture of experts": traits.experts,
    }
    if has := next(filter(inexact.get, inexact), None):
        reason = f"llama.cpp's arithmetic does not keep batches exact with {has}"
        return _alone(Arithmetic.LLAMA_CPP, reason)
    # A build with a GPU may send attention there even when it holds no layer.
    for own_attention in (True, False) if build.is_pinned and not build.has_gpu else (False,):
        if grain := tests.grain(own_attention):
            return EnginePlan(Arithmetic.LLAMA_CPP, Schedule.BATCHED, grain, own_attention)
    return _alone(Arithmetic.LLAMA_CPP, "batches change its logits on this machine")


def _alone(arithmetic: Arithmetic, reason: str) -> EnginePlan:
    slow = f"This model answers one case at a time, which is slower, since {reason}."
    return EnginePlan(arithmetic, Schedule.PLAIN, warnings=(slow,))
