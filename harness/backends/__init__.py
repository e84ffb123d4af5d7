"""One adapter for each runtime. An adapter is imported only when its runtime is chosen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from harness.base.errors import BadInput
from harness.base.generation import Backend, RuntimeOptions
from harness.base.plugins import BACKENDS, CLUSTERS
from harness.weights import ModelSpec
from harness.weights.resolve import check_name

Adapter = Callable[[ModelSpec, RuntimeOptions], Backend]
Cluster = Callable[[str, Callable[[], Backend]], Backend]


def check_model(model: ModelSpec, options: RuntimeOptions) -> None:
    """Refuse what `open_backend` would, as far as that shows with nothing fetched or loaded."""
    _require_fitting(model, options)
    if options.cluster:  # its workers have the files
        return
    if not model.is_served:
        check_name(model)
    elif model.scheme == "python":
        open_backend(model, options).close()


def _require_fitting(model: ModelSpec, options: RuntimeOptions) -> None:
    if options.arithmetic and model.is_served:
        raise BadInput(
            f"`arithmetic=` is for models that run in process, and a server computes {model} in "
            "its own way. Leave it out, or name the model's GGUF file."
        )
    if options.cache_type and model.is_served:
        raise BadInput(
            f"`cache_type=` is for models that run in process, and a server keeps the cache of "
            f"{model} in its own way. Leave it out, or name the model's GGUF file."
        )
    if options.cluster and model.is_calibrated:
        raise BadInput(
            "A cluster's workers do not quantize with a matrix. Make the level without `cluster=`, "
            "and give them its file from the cache."
        )


def open_backend(model: ModelSpec, options: RuntimeOptions) -> Backend:
    _require_fitting(model, options)
    if options.cluster:
        scheme = options.cluster.partition("://")[0]
        cluster: Cluster = CLUSTERS.load(scheme if scheme in CLUSTERS else "tcp")  # Dask has many
        return cluster(
            options.cluster, partial(open_backend, model, replace(options, cluster=None))
        )
    adapter: Adapter = BACKENDS.load(model.scheme or "hf")  # a file runs where a download does
    return adapter(model, options)
