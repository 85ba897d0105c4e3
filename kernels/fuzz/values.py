"""A program's inputs: half of them edge values. They depend only on a seed and their name, under any NumPy."""

import hashlib
import itertools
from functools import cache

import numpy as np

from lanewise.kernels.types import PRED, U8, Type
from lanewise.model.arguments import Array

_HALVES = (0, 1, 0x7FFF, 0x8000, 0xFFFF, 0x00FF, 0x7F80, 0x8081)


@cache
def edges(type: Type) -> Array:
    """The values at which operations most often go wrong."""
    if type is PRED:
        return np.array([False, True])
    if not type.is_integer:
        limits = np.finfo(type.dtype)
        sizes = [0, 0.5, 1, 1.5, 2.5, 3, 255.5, 65504, 65520, 2.0**-25, 1 + limits.eps, 1 - limits.epsneg]
        sizes += [2.0**bits for bits in (7, 8, 15, 16, 24, 31, 32, 63, 64)]
        sizes += [limits.smallest_subnormal, limits.smallest_normal, limits.max, np.inf, np.nan]
        return np.array([*sizes, *(-size for size in sizes)], type.dtype)
    near = [(1 << bit) + step for bit in (0, 3, 5, 7, 8, 15, 16, 24, 31, 32, 63) for step in (-1, 0, 1)]
    numbers = [*near, *(-number for number in near)]
    if type.bits >= 32:
        numbers += [high << 16 | low for high, low in itertools.product(_HALVES[2:], _HALVES[::2])]
    return np.unique(np.array([number % (1 << 64) for number in numbers], np.uint64).astype(type.dtype))


def values(seed: str, name: str, type: Type, count: int) -> Array:
    """The elements of one input."""
    if type is PRED:
        return np.asarray(values(seed, name, U8, count) & 1 == 1)
    digest = hashlib.shake_128(f"{seed} {name}".encode()).digest(10 * count)
    words = np.frombuffer(digest, "<u8", count)
    sort, pick = np.frombuffer(digest, np.uint8, offset=8 * count).reshape(2, count)
    if type.is_integer:
        ordinary = words.astype(type.dtype)
    else:  # mostly of like size, or sums would only pick the larger term
        moderate = (words.view(np.int64) * 2.0**-56).astype(type.dtype)
        ordinary = np.where(pick < 64, words.astype(f"u{type.dtype.itemsize}").view(type.dtype), moderate)
    small = (pick.view(np.int8) >> 3).astype(type.dtype)
    return np.where(sort < 128, edges(type)[pick % len(edges(type))], np.where(sort < 160, small, ordinary))


def scalar(constant: int | float, type: Type) -> np.generic:
    """A constant, converted as in C."""
    converted: np.generic = type.dtype.type(type.wrapped(int(constant)) if type.is_integer else constant)
    return converted
