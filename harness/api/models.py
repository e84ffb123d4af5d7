"""Open models, and remember on this machine which file a weights digest came from."""

from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from harness.backends import open_backend
from harness.documents import write_atomically
from harness.errors import BadInput, import_extra
from harness.generation import Backend, RuntimeOptions
from harness.weights import cache_folder

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-360M-Instruct:Q8_0"

_SCHEMES = ("hf:", "ollama:", "ollama-store:", "openai:")


def open_model(
    model: str, options: RuntimeOptions, notify: Callable[[str], None], cluster: str | None = None
) -> closing[Backend]:
    if cluster:
        import_extra("distributed", "cluster")
        from harness.runner.cluster import ClusterBackend

        return closing(ClusterBackend(cluster, partial(open_backend, model, options, print)))
    backend = open_backend(model, options, notify)
    if backend.identity.weights and not model.startswith(_SCHEMES):
        with suppress(OSError):
            note = _note(backend.identity.weights)
            note.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(note, str(Path(model).absolute()))
    return closing(backend)


def shown_name(model: str) -> str:
    """MODEL without its folder, which a published run must not reveal."""
    return model if model.startswith(_SCHEMES) else Path(model).name


def locate(name: str, weights: str | None) -> str:
    """MODEL for a name that a run or manifest recorded."""
    if name.startswith(_SCHEMES):
        return name
    with suppress(OSError, ValueError):
        if weights:
            return _note(weights).read_text(encoding="utf-8")
    raise BadInput(f"This machine has not seen the weights of {name}. Name their file with -m.")


def _note(weights: str) -> Path:
    return cache_folder() / "locations" / "".join(filter(str.isalnum, weights))
