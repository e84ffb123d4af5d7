"""Log-probabilities and sampling noise, in each arithmetic."""

import hashlib
from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from harness.backends.llama.arithmetic.portable import Kernels
from harness.backends.llama.schedule.shapes import Logits
from harness.base.errors import BadInput
from harness.base.generation import Decoding

Scores = NDArray[np.float64]
Ids = NDArray[np.int64]
# Adds Gumbel noise, times the temperature, to the scores of these tokens at this position of the
# answer. The best score is then a draw from the softmax.
Noise = Callable[[Scores, Ids, int], None]

_DAMAGED = (
    "The model computed logits that are not numbers, so its weights are damaged or do not suit "
    "this build. Download or convert the model again."
)


class Sampling(Protocol):
    def log_probabilities(self, logits: Logits) -> Logits: ...

    def noise(self, seed: int, prompt_digest: str, temperature: float) -> Noise:
        """With the seed alone, all cases would get the same noise, and correlated errors."""

    def exponentials(self, numbers: Logits) -> Logits: ...


class NumpySampling:
    """For llama.cpp's arithmetic. Its noise is a stream, so positions must come in order."""

    def log_probabilities(self, logits: Logits) -> Logits:
        shifted: Logits = logits - logits.max()
        total = np.exp(shifted).sum()
        if not np.isfinite(total):
            raise BadInput(_DAMAGED)
        shifted -= np.log(total)
        return shifted

    def noise(self, seed: int, prompt_digest: str, temperature: float) -> Noise:
        stream = np.random.default_rng([seed, int(prompt_digest[-32:], 16)])

        def add(scores: Scores, ids: Ids, position: int) -> None:
            scores -= temperature * np.log(stream.standard_exponential(len(scores)))

        return add

    def exponentials(self, numbers: Logits) -> Logits:
        return np.exp(numbers)


class PortableSampling:
    def __init__(self, kernels: Kernels) -> None:
        self._library = kernels.library

    def log_probabilities(self, logits: Logits) -> Logits:
        logits = np.ascontiguousarray(logits, np.float32)
        found = np.empty_like(logits)
        if not self._library.log_probabilities(logits.ctypes.data, len(logits), found.ctypes.data):
            raise BadInput(_DAMAGED)
        return found

    def noise(self, seed: int, prompt_digest: str, temperature: float) -> Noise:
        def add(scores: Scores, ids: Ids, position: int) -> None:
            ids, key = np.ascontiguousarray(ids, np.int64), noise_key(seed, prompt_digest, position)
            assert scores.dtype == np.float64 and scores.flags.carray and scores.shape == ids.shape
            self._library.add_noise(scores.ctypes.data, ids.ctypes.data, len(ids), key, temperature)

        return add

    def exponentials(self, numbers: Logits) -> Logits:
        found = np.array(numbers, np.float32)
        self._library.exponentiate(found.ctypes.data, len(found))
        return found


def filtered_out(logits: Logits, request: Decoding, sampling: Sampling) -> NDArray[np.bool_]:
    """What top_k, top_p and min_p leave no chance. Each step is exact, or in a set order."""
    weights = sampling.exponentials((logits - logits.max()) / np.float32(request.temperature))
    count = min(request.top_k or len(logits), len(logits))
    candidates = np.flatnonzero(logits >= np.partition(logits, -count)[-count])
    kept = candidates[np.argsort(-logits[candidates], kind="stable")][:count]
    if request.top_p is not None:
        sums = np.cumsum(weights[kept], dtype=np.float64)
        kept = kept[: np.searchsorted(sums, request.top_p * sums[-1]) + 1]
    out = np.ones(len(logits), bool)
    out[kept[weights[kept] >= np.float32(request.min_p or 0)]] = False
    return out


def noise_key(seed: int, prompt_digest: str, position: int) -> int:
    digest = hashlib.sha256(f"{seed} {prompt_digest} {position}".encode()).digest()
    return int.from_bytes(digest[:8], "big")
