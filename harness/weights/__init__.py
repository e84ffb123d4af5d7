"""From a model's name to one GGUF file and its digest: find, fetch, convert, quantize.

Importing this package and listing the cache need no optional dependency.
"""

from harness.weights.cache import Weights, cache_folder, cached_models
from harness.weights.resolve import resolve_weights
from harness.weights.spec import ModelSpec, with_imatrix

__all__ = [
    "ModelSpec",
    "Weights",
    "cache_folder",
    "cached_models",
    "resolve_weights",
    "with_imatrix",
]
