"""The options that several functions share, as types that a caller's type checker can see."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypedDict

from pydantic import ByteSize, TypeAdapter, ValidationError

from harness.base.documents import suggest
from harness.base.errors import BadInput
from harness.base.generation import Arithmetic, CacheType, RuntimeOptions
from harness.run.folder import Run
from harness.suite.model import Suite
from harness.weights import ModelSpec

Target = Suite | str | Path  # a loaded suite, a folder, a bundled name or a manifest file
Names = str | Path | Sequence[str | Path]  # one model or path, or several
Function = Callable[..., Any]  # as a model
Models = Names | Function | Sequence[str | Path | Function]
Runs = Run | str | Path | Sequence[Run | str | Path]  # a path may be a folder of runs
Setting = str | float | bool | Sequence[str] | None


class Shaping(TypedDict, total=False):
    """The keys of `**shape`: which cases of a suite are asked, and under which settings."""

    settings: Mapping[str, Setting] | None
    """Other settings, as with `--set`."""
    params: Mapping[str, object] | None
    """Other values of the suite's params."""
    cases: str | Path | None
    """A file of other cases, under the same rules."""
    where: Mapping[str, str | int | Sequence[str | int]] | None
    """Keep the cases with these values of `id`, `pair`, `family` or a key of `meta`."""
    limit: int | None
    """Keep the first so many cases."""
    sample: int | None
    """Keep so many, drawn by the seed and the ids. Pairs stay whole."""
    stratify: str | None
    """Give each value of this key its share of the sample, as with `expected` or `family`."""
    variant: str | None
    """The name of a variant, `base`, or `all`."""


class Machine(TypedDict, total=False):
    """Where and how fast a model runs; never what is asked of it."""

    threads: int | None
    """CPU threads. There is one for each physical core by default."""
    host: str | None
    """The address of the server."""
    concurrency: int
    """Requests that a server gets at once. More than 1 can change its answers."""
    timeout: float
    """The longest wait for a server's reply, in seconds."""
    memory: int | None
    """The in-process engine's budget in bytes, weights included."""
    gpu_layers: int | None
    """Layers on the GPU, in a build that has one."""
    arithmetic: Literal["portable", "llama.cpp"] | Arithmetic | None
    """`portable`, which gives the same bits on every processor, or `llama.cpp`."""
    cluster: str | None
    """The address of a Dask scheduler."""


class Runtime(Machine, total=False):
    """Where and how a model runs. These are the keys of `**runtime`."""

    cache_type: CacheType | None
    """How the in-process engine stores keys and values: `f16`, `q8_0` or `q4_0`."""


def _require_known(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise BadInput(f"There is no option '{name}' ({suggest(name, sorted(known))}).")


def shaping(shape: Shaping) -> list[str]:
    """The names of the options that are given."""
    _require_known(shape, Shaping.__optional_keys__)
    return [name for name, value in shape.items() if value or value == 0]


def runtime_options(runtime: Runtime | Machine) -> RuntimeOptions:
    _require_known(runtime, Runtime.__optional_keys__)
    given: dict[str, Any] = {name: value for name, value in runtime.items() if value is not None}
    for name, least in {"threads": 1, "concurrency": 1, "memory": 1, "gpu_layers": 0}.items():
        if not hasattr(value := given.get(name, least), "__index__") or value < least:
            raise BadInput(f"{name} is a whole number of at least {least}, not {value!r}.")
    if not isinstance(seconds := given.get("timeout", 1), int | float) or not seconds > 0:
        raise BadInput(f"timeout is a number of seconds above 0, not {seconds!r}.")
    return RuntimeOptions(**given)


def size_in_bytes(size: int | str | None) -> int | None:
    if size is None:
        return None
    with suppress(ValidationError, OverflowError):
        if 0 < (amount := int(TypeAdapter(ByteSize).validate_python(size))) <= 2**53:
            return amount
    raise BadInput(f"`max_size=` is a size such as 100MB, 4.5GB or 8GiB, not {size!r}.")


def listed(given: object) -> list[Any]:
    """One name is one item, and never a list of its letters. None is no item."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def model_specs(models: Models) -> list[ModelSpec]:
    return [ModelSpec.of(m) if callable(m) else ModelSpec.parse(str(m)) for m in listed(models)]


def paths_of(runs: Runs) -> list[Path]:
    return [run.folder if isinstance(run, Run) else Path(run) for run in listed(runs)]


def at_least_one(given: object, noun: str) -> list[Any]:
    if not (items := listed(given)):
        raise BadInput(f"Name at least one {noun}.")
    return items
