"""Open models, and remember on this machine which file a weights digest came from."""

import os
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from harness.backends import open_backend
from harness.base.errors import BadInput
from harness.base.files import write_atomically
from harness.base.generation import Backend, Identity, RuntimeOptions
from harness.core.digest import digest_text
from harness.weights import ModelSpec, cache_folder
from harness.weights.importance import kept_matrix

DEFAULT_MODEL = ModelSpec("hf", "HuggingFaceTB/SmolLM2-360M-Instruct", "Q8_0")


def open_model(model: ModelSpec, options: RuntimeOptions) -> closing[Backend]:
    backend = open_backend(model, options)
    if (weights := backend.identity.weights) and not (model.scheme or options.cluster):
        with suppress(OSError):
            for note in (_note(weights), _note(weights, backend.identity.model)):
                write_atomically(note, str(Path(str(model)).absolute()))
    return closing(backend)


def computing_as(earlier: Identity, model: ModelSpec, options: RuntimeOptions) -> RuntimeOptions:
    """`options`, with an earlier run's arithmetic and cache type where they name none."""
    if model.is_served:
        return options
    return replace(
        options,
        arithmetic=options.arithmetic or earlier.arithmetic,
        cache_type=options.cache_type or earlier.cache_type,
    )


def fetched_as(earlier: Identity, model: ModelSpec) -> ModelSpec:
    """`model`, at the commit that an earlier run had of the same repository, with its matrix."""
    if earlier.imatrix and model.is_calibrated and not model.imatrix:
        model = replace(model, imatrix=kept_matrix(earlier.imatrix))
    recorded = ModelSpec.parse(earlier.model)
    same = (model.scheme, model.name) == (recorded.scheme, recorded.name)
    return replace(model, commit=earlier.commit) if same else model


def locate(name: str, weights: str | None) -> ModelSpec:
    """The model that a run or manifest recorded: the copy called `name`, or else the last seen."""
    if (model := ModelSpec.parse(name)).scheme == "python":
        raise BadInput(
            f"{name} is code, which is never run because a file names it, and nothing shows that "
            "it is the code that wrote earlier answers. To call it, name it with `model=`."
        )
    if model.scheme:
        return model
    copies = []
    for note in (_note(weights, name), _note(weights)) if weights else ():
        with suppress(OSError, ValueError):
            copies.append(ModelSpec.parse(note.read_text(encoding="utf-8")))
    if copies:
        return next((copy for copy in copies if os.path.exists(copy.name)), copies[0])
    raise BadInput(
        f"This machine has not seen the weights of {name}. Name their file with `model=`."
    )


def _note(weights: str, name: str = "") -> Path:
    named = f"-{digest_text(name)[-16:]}" if name else ""
    return cache_folder() / "locations" / ("".join(filter(str.isalnum, weights)) + named)
