"""What this machine has: suites, models, runtimes and extras."""

import shutil
from collections.abc import Callable
from functools import partial
from importlib import metadata
from platform import machine, python_version
from typing import Any

from harness import __version__
from harness.errors import HarnessError, InfrastructureError, import_extra
from harness.suite.bundled import bundled_suites
from harness.suite.load import load_suite
from harness.weights import cache_folder, cached_models


def list_suites() -> list[dict[str, Any]]:
    found = map(load_suite, bundled_suites().values())
    about = {"name", "description", "params"}
    return [suite.config.model_dump(include=about) | {"cases": len(suite.cases)} for suite in found]


def list_models(*, host: str | None = None) -> list[dict[str, Any]]:
    from harness.backends import ollama

    models = [(w.name, w.quantization, w.size_bytes) for w in cached_models()]
    try:
        for found in ollama.installed_models(host):
            models.append((f"ollama:{found.name}", found.details.quantization_level, found.size))
    except InfrastructureError:
        if host:  # otherwise nobody said that there is an Ollama
            raise
    return [{"model": name, "quantization": level, "bytes": size} for name, level, size in models]


def doctor(*, host: str | None = None) -> list[dict[str, Any]]:
    from harness.backends import ollama

    probes: dict[str, Callable[[], str]] = {
        "harness": lambda: f"{__version__}, Python {python_version()}, {machine()}",
        "in-process engine": _engine,
        "Ollama": partial(ollama.server_version, host),
        "signing": partial(_installed, "securesystemslib", "sign"),
        "cluster": partial(_installed, "distributed", "cluster"),
        "model cache": _cache,
    }
    parts = []
    for name, probe in probes.items():
        try:
            parts.append({"name": name, "ok": True, "detail": probe()})
        except (HarnessError, OSError, RuntimeError) as error:  # a broken build raises the last
            parts.append({"name": name, "ok": False, "detail": str(error)})
    return parts


def _installed(module: str, extra: str) -> str:
    import_extra(module, extra)
    return f"{module} {metadata.version(module)}"


def _engine() -> str:
    llama_cpp = import_extra("llama_cpp", "llama")
    device = "with GPU offload" if llama_cpp.llama_supports_gpu_offload() else "CPU only"
    grammars = _installed("llguidance", "llama")
    return f"llama-cpp-python {llama_cpp.__version__}, {grammars}, {device}"


def _cache() -> str:
    folder = cache_folder()
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    return f"{folder}, {shutil.disk_usage(existing).free / 1e9:.0f} GB free"
