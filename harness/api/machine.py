"""What this machine has: suites, models, runtimes and extras."""

import logging
import os
import shutil
from collections.abc import Callable
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from platform import machine, python_version
from typing import Any, TypedDict

from harness import __version__
from harness.api.models import open_model
from harness.api.options import Names, model_specs
from harness.base.errors import BadInput, HarnessError, InfrastructureError, import_extra
from harness.base.generation import RuntimeOptions
from harness.base.plugins import installed_suites
from harness.kinds import kind_of
from harness.suite.bundled import bundled_suites
from harness.suite.configure import written_config
from harness.suite.load import load_suite
from harness.weights import ModelSpec, cache_folder, cached_models

log = logging.getLogger(__name__)


class ListedSuite(TypedDict):
    name: str
    description: str | None
    params: dict[str, Any]
    cases: int | None  # None: it takes the user's own text
    method: str
    hub: str | None  # where a standard benchmark's rows are published
    licence: str | None


class ListedModel(TypedDict):
    model: str
    quantization: str | None
    bytes: int


class Diagnosis(TypedDict):
    name: str
    ok: bool
    broken: bool  # it is installed or was asked for, and does not work
    detail: str


def list_suites() -> list[ListedSuite]:
    """The bundled and installed suites, as `harness list` shows them. Nothing is downloaded."""
    return [_about(*named) for named in sorted((installed_suites() | bundled_suites()).items())]


def _about(name: str, folder: Path) -> ListedSuite:
    config = written_config(folder)
    published, size = config.dataset, None
    if published:
        size = published.rows
    elif not kind_of(config.settings.method).no_cases:
        size = len(load_suite(folder).cases)
    return {
        "name": name,
        "description": config.description,
        "params": config.params,
        "cases": size,
        "method": config.settings.method,
        "hub": published.name if published else None,
        "licence": published.licence if published else None,
    }


def list_models(*, host: str | None = None) -> list[ListedModel]:
    """The models in the cache, and those of an Ollama that is running."""
    from harness.backends.servers import ollama

    models = [(w.name, w.quantization, w.size_bytes) for w in cached_models()]
    try:
        for found in ollama.installed_models(host):
            level = found.details.quantization_level if found.details else None
            models.append((f"ollama:{found.name}", level, int(found.size or 0)))
    except (BadInput, InfrastructureError) as error:
        if host:
            raise
        if os.environ.get("OLLAMA_HOST"):  # otherwise nobody said that there is an Ollama
            log.warning(f"Ollama's models are not listed. {error}")
    return [{"model": name, "quantization": level, "bytes": size} for name, level, size in models]


def doctor(models: Names = (), *, host: str | None = None) -> list[Diagnosis]:
    """What is installed and reachable. Each of `models` is opened, and so fetched if need be."""
    from harness.backends.servers import ollama

    probes: dict[str, Callable[[], str]] = {
        "harness": lambda: f"{__version__}, Python {python_version()}, {machine()}",
        "in-process engine": _engine,
        "Ollama": partial(ollama.server_version, host),
        "signing": partial(_installed, "securesystemslib", "sign"),
        "cluster": partial(_installed, "distributed", "cluster"),
        "model cache": _cache,
    }
    needed = {"model cache"} | ({"in-process engine"} if find_spec("llguidance") else set())
    for spec in model_specs(models):
        needed.add(spec.shown)
        probes[spec.shown] = partial(_how_it_runs, spec, host)
    parts: list[Diagnosis] = []
    for name, probe in probes.items():
        try:
            parts.append({"name": name, "ok": True, "broken": False, "detail": probe()})
        except (HarnessError, OSError) as error:
            parts.append(
                {"name": name, "ok": False, "broken": name in needed, "detail": str(error)}
            )
    return parts


def _how_it_runs(model: ModelSpec, host: str | None) -> str:
    with open_model(model, RuntimeOptions(host=host)) as backend:
        identity, limit, found = backend.identity, backend.context_limit, backend.prepare([])
    path = found.execution.get("path")
    facts = [
        identity.arithmetic and f"{identity.arithmetic} arithmetic",
        f"the {path} path" if path else identity.runtime,
        identity.quantization,
        limit and f"a context of up to {limit:,}",
    ]
    return " ".join([", ".join(str(fact) for fact in facts if fact) + ".", *found.warnings])


def _installed(module: str, extra: str) -> str:
    import_extra(module, extra)
    return f"{module} {metadata.version(module)}"


def _engine() -> str:
    """All that a run would check before it loads a model."""
    from harness.native import llama
    from harness.native.pin import VERSION

    loaded = llama.load()
    grammars = _installed("llguidance", "llama")
    from harness.backends.llama.arithmetic import portable

    whose = "carried" if loaded.carried else "your own build"
    device = "with GPU offload" if loaded.bindings.llama_supports_gpu_offload() else "CPU only"
    kernel = f"{portable.load().name} kernel" if loaded.is_pinned else "no portable arithmetic"
    return f"llama-cpp-python {VERSION} ({whose}), {grammars}, {device}, {kernel}"


def _cache() -> str:
    folder = cache_folder()
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    return f"{folder}, {shutil.disk_usage(existing).free / 1e9:.0f} GB free"
