"""Weights as the blocks of each quantized type, with the same bytes on every processor.

Arrays here have a column for each block.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.weights import fitting
from harness.weights.fitting import F, Floats, first_at, nearest, over, peak

Bytes = NDArray[np.integer[Any]]  # always of 8 bits, which mypy cannot follow


def encode(kind: str, values: Floats) -> Bytes:
    """`values` must fill whole blocks."""
    size, encoder = ENCODERS[kind]
    with np.errstate(all="ignore"):
        parts = encoder(np.ascontiguousarray(values.reshape(-1, size).T))
    return np.concatenate(parts).T.ravel()


def _half(x: Floats) -> Bytes:
    return np.ascontiguousarray(x, "<f2").view(np.uint8).reshape(-1, 2).T


def _as_stored(x: Floats) -> Floats:
    return x.astype(np.float16).astype(F)


def _whole(x: NDArray[Any]) -> Bytes:
    return x.astype(np.int32).astype(np.uint8)


def _fields(integers: Bytes, shift: int, width: int, run: int) -> Bytes:
    """`width` bits of each: `run` of them in consecutive bytes, the next in their higher bits."""
    turns = (integers >> shift & (1 << width) - 1).reshape(-1, 8 // width, run, integers.shape[1])
    places = np.arange(0, 8, width, dtype=np.uint8)[:, None, None]
    packed: Bytes = np.bitwise_or.reduce(turns << places, axis=1).reshape(-1, integers.shape[1])
    return packed


def _runs(x: Floats, size: int) -> Floats:
    return np.ascontiguousarray(x.reshape(-1, size, x.shape[1]).swapaxes(0, 1))


def _joined(runs: NDArray[Any]) -> Bytes:
    return _whole(runs.swapaxes(0, 1).reshape(-1, runs.shape[2]))


def _small_integers(integers: Floats, bits: int) -> list[Bytes]:
    stored = _whole(integers.clip(None, 2**bits - 1))
    fifth = [_fields(stored, 4, 1, 1)] if bits == 5 else []
    return [*fifth, _fields(stored, 0, 4, 16)]


def _centred(x: Floats, bits: int) -> list[Bytes]:
    middle = 2 ** (bits - 1)
    scale = peak(x) / -middle
    return [_half(scale), *_small_integers(x * over(1, scale) + F(middle + 0.5), bits)]


def _spanning(x: Floats, bits: int) -> list[Bytes]:
    low, high = first_at(x.argmin(0), x), first_at(x.argmax(0), x)
    scale = (high - low) / (2**bits - 1)
    return [_half(scale), _half(low), *_small_integers((x - low) * over(1, scale) + F(0.5), bits)]


def _q8_0(x: Floats) -> list[Bytes]:
    scale = abs(x).max(0) / 127
    exact = (x * over(1, scale)).astype(float)
    return [_half(scale), _whole(exact + np.copysign(0.5, exact))]


def _factors(values: Floats, most: int) -> tuple[Floats, Bytes]:
    """A block's scale of its runs' scales or offsets, and those as multiples of it."""
    top = np.maximum(values.max(0), 0) + F(0)
    return _as_stored(top / most), _whole(np.rint(over(most, top) * values))


def _refitted(x: Floats, scale: Floats, low: int, high: int, fitted: Floats) -> Bytes:
    """The integers for the scales as they are stored."""
    return _joined(np.where(scale != 0, nearest(x / scale, low, high) - low, fitted))


def _q2_k(x: Floats) -> list[Bytes]:
    x, stretches = _runs(x, 16), F(-0.5) + F(0.1) * np.arange(16, dtype=F)
    scales, offsets, fitted = fitting.with_offset(x, abs(x), 3, stretches, np.abs)
    (scale, factors), (drop, drops) = _factors(scales, 15), _factors(-offsets, 15)
    both = factors | drops << 4
    integers = _refitted(x + drop * (both >> 4), scale * (both & 15), 0, 3, fitted)
    return [both, _fields(integers, 0, 2, 32), _half(scale), _half(drop)]


def _q3_k(x: Floats) -> list[Bytes]:
    x = _runs(x, 16)
    scales, fitted = fitting.three_bits(x)
    inverse = over(-32, peak(scales))
    scale, factors = _as_stored(over(1, inverse)), nearest(inverse * scales, -32, 31)
    integers = _refitted(x, scale * factors, -4, 3, fitted)
    stored = _whole(np.where(inverse != 0, factors + 32, 0))
    parts = [_fields(integers, 2, 1, 32), _fields(integers, 0, 2, 32)]
    return [*parts, _fields(stored, 0, 4, 8), _fields(stored, 4, 2, 4), _half(scale)]


def _q4_k_or_q5_k(x: Floats, bits: int) -> list[Bytes]:
    x, most = _runs(x, 32), 2**bits - 1
    least, count = (-1, 21) if bits == 4 else (-0.5, 16)
    stretches = F(least) + F(0.1) * np.arange(count, dtype=F)
    importance = np.sqrt(fitting.total(x * x) / 32) + abs(x)
    scales, offsets, fitted = fitting.with_offset(x, importance, most, stretches, np.square)
    (scale, factors), (drop, drops) = _factors(scales, 63), _factors(-offsets, 63)
    factors, drops = np.minimum(factors, 63), np.minimum(drops, 63)
    integers = _refitted(x + drop * drops, scale * factors, 0, most, fitted)
    parts = [_half(scale), _half(drop), *(six[:4] | six[4:] >> 4 << 6 for six in (factors, drops))]
    parts.append(factors[4:] & 15 | drops[4:] << 4)
    fifth = [_fields(integers, 4, 1, 32)] if bits == 5 else []
    return [*parts, *fifth, _fields(integers, 0, 4, 32)]


def _q6_k(x: Floats) -> list[Bytes]:
    x = _runs(x, 16)
    scales, fitted = fitting.six_bits(x)
    top = peak(scales)
    scale, factors = _as_stored(1 / (-128 / top)), nearest(-128 / top * scales, -128, 127)
    integers = _refitted(x, scale * factors, -32, 31, fitted)
    parts = [
        _fields(integers, 0, 4, 64),
        _fields(integers, 4, 2, 32),
        _whole(factors),
        _half(scale),
    ]
    return [part * (abs(top) >= fitting.NEGLIGIBLE) for part in parts]


def _iq4_nl(x: Floats) -> list[Bytes]:
    scale = fitting.iq4_scale(x)
    return [_half(scale), _fields(_whole(fitting.iq4_index(over(1, scale) * x)), 0, 4, 16)]


def _iq4_xs(x: Floats) -> list[Bytes]:
    x = _runs(x, 32)
    scales = fitting.iq4_scale(x)
    scale = -peak(scales) / 32
    factors = nearest(over(1, scale) * scales, -32, 31)
    integers, stored = (
        _joined(fitting.iq4_index(over(1, scale * factors) * x)),
        _whole(factors + 32),
    )
    parts = [_half(scale), _fields(stored, 4, 2, 1), _fields(stored, 0, 4, 1)]
    return [*parts, _fields(integers, 0, 4, 16)]


# Every type that a level of levels.py can hold: its weights in a block, and its encoder.
ENCODERS: dict[str, tuple[int, Callable[[Floats], list[Bytes]]]] = {
    "Q4_0": (32, partial(_centred, bits=4)),
    "Q5_0": (32, partial(_centred, bits=5)),
    "Q4_1": (32, partial(_spanning, bits=4)),
    "Q5_1": (32, partial(_spanning, bits=5)),
    "Q8_0": (32, _q8_0),
    "Q2_K": (256, _q2_k),
    "Q3_K": (256, _q3_k),
    "Q4_K": (256, partial(_q4_k_or_q5_k, bits=4)),
    "Q5_K": (256, partial(_q4_k_or_q5_k, bits=5)),
    "Q6_K": (256, _q6_k),
    "IQ4_NL": (32, _iq4_nl),
    "IQ4_XS": (256, _iq4_xs),
}
