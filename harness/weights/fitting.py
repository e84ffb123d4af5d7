"""The scale, and the integers, that stand best for a short run of weights.

These searches make the choices that llama.cpp's make where no multiply-add is fused, so the order
of every operation matters. Arrays are 32-bit floats, with a run along the first axis. A run that
cannot be fitted divides by zero, and its results are then replaced.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]  # always of 32 bits, which mypy cannot follow

F = np.float32
NEGLIGIBLE = F(1e-15)
IQ4_LEVELS = np.array([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113], F)


def total(terms: Floats) -> Floats:
    """First to last. NumPy's own sum picks its order by the shape."""
    result: Floats = reduce(np.add, terms)
    return result


def first_at(places: NDArray[np.intp], x: Floats) -> Floats:
    found: Floats = np.take_along_axis(x, places[None], 0)[0]
    return found


def peak(x: Floats) -> Floats:
    """The first value that lies furthest from zero, with its sign."""
    return first_at(abs(x).argmax(0), x) + F(0)  # never minus zero


def over(top: Floats | float, bottom: Floats) -> Floats:
    """The quotient, or 0 in place of a division by zero."""
    return np.where(bottom != 0, top / bottom, F(0))


def nearest(x: Floats, low: int, high: int) -> Floats:
    return np.rint(x).clip(low, high)


def iq4_index(x: Floats) -> NDArray[np.intp]:
    return np.searchsorted((IQ4_LEVELS[:-1] + IQ4_LEVELS[1:]) / 2, x, "right")


def with_offset(
    x: Floats, importance: Floats, most: int, stretches: Floats, loss: Callable[[Floats], Floats]
) -> tuple[Floats, Floats, Floats]:
    """x is near scale * integer + offset, for integers from 0 to `most` and no offset above 0.

    Each stretch of the range gives integers, and weighted least squares their scale and offset.
    """
    top, bottom = x.max(0), np.minimum(x.min(0), 0)
    weight, moment = total(importance), total(importance * x)
    scale, offset = 1 / (most / (top - bottom)), bottom
    integers = nearest(most / (top - bottom) * (x - bottom), 0, most)
    error = total(importance * loss(scale * integers + offset - x))
    for stretch in stretches:
        tried = nearest((stretch + most) / (top - offset) * (x - offset), 0, most)
        weighted = importance * tried
        first, second, mixed = total(weighted), total(weighted * tried), total(weighted * x)
        determinant = weight * second - first * first
        shift = (second * moment - first * mixed) / determinant
        slope = np.where(shift > 0, mixed / second, (weight * mixed - moment * first) / determinant)
        shift = np.minimum(shift, 0)
        missed = total(importance * loss(slope * tried + shift - x))
        better = (determinant > 0) & (missed < error)
        for held, new in ((integers, tried), (scale, slope), (offset, shift), (error, missed)):
            np.copyto(held, new, where=better)
    flat = top == bottom
    return np.where(flat, 0, scale), np.where(flat, bottom, offset), np.where(flat, 0, integers)


def six_bits(x: Floats) -> tuple[Floats, Floats]:
    """x is near scale * (integer - 32). Of 19 stretches of the range, the best is kept."""
    top, squares = peak(x), x * x
    candidates = (nearest(-(32 + F(0.1) * n) / top * x, -32, 31) for n in (0, *_AROUND))
    moments = ((n, total(squares * x * n), total(squares * n * n)) for n in candidates)
    integers, mixed, second = next(moments)
    scale = over(mixed, second)
    gain = scale * mixed
    for tried, mixed, second in moments:
        np.copyto(integers, tried, where=_improve(scale, gain, mixed, second))
    return _unless_negligible(top, scale), _unless_negligible(top, integers + 32)


def three_bits(x: Floats) -> tuple[Floats, Floats]:
    """x is near scale * (integer - 4). Each integer in turn is moved if that lessens the error."""
    top, squares = peak(x), x * x
    integers = nearest(-4 / top * x, -4, 3)
    mixed, second = total(squares * x * integers), total(squares * integers * integers)
    for value, square, integer in list(zip(x, squares, integers, strict=True)) * 5:
        others, others_second = (
            mixed - square * value * integer,
            second - square * integer * integer,
        )
        moved = nearest(value * others_second / others, -4, 3)
        new, new_second = others + square * value * moved, others_second + square * moved * moved
        better = (others > 0) & (moved != integer) & (new_second > 0)
        better &= new * new * second > mixed * mixed * new_second
        for held, tried in ((integer, moved), (mixed, new), (second, new_second)):
            np.copyto(held, tried, where=better)
    scale = np.where(second > 0, mixed / second, 0)
    return _unless_negligible(top, scale), _unless_negligible(top, integers + 4)


def iq4_scale(x: Floats) -> Floats:
    """x is near scale * level. The peak is tried at the lowest level, near it, and opposite it."""
    top, squares = peak(x), x * x
    inverses = (1 / (top / 127), *(n / top for n in range(-134, -119)))
    candidates = (IQ4_LEVELS[iq4_index(inverse * x)] for inverse in inverses)
    moments = ((total(squares * n * x), total(squares * n * n)) for n in candidates)
    mixed, second = next(moments)
    scale = over(mixed, second)
    gain = scale * mixed
    for mixed, second in moments:
        _improve(scale, gain, mixed, second)
    return _unless_negligible(top, scale)


_AROUND = (*range(-9, 0), *range(1, 10))


def _improve(scale: Floats, gain: Floats, mixed: Floats, second: Floats) -> NDArray[np.bool_]:
    """Take the least-squares scale of other integers, wherever it explains more."""
    better = (second > 0) & (mixed * mixed > gain * second)
    np.copyto(scale, mixed / second, where=better)
    np.copyto(gain, scale * mixed, where=better)
    return better


def _unless_negligible(top: Floats, found: Floats) -> Floats:
    return np.where(abs(top) < NEGLIGIBLE, F(0), found)
