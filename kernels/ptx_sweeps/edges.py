"""The values that the sweeps give to operands. They are the same in every run."""

from functools import cache

import numpy as np

from lanewise.kernels.fuzz.values import values
from lanewise.kernels.types import PRED, Type
from lanewise.model.arguments import Array

EDGES = 31  # of each type. It is a prime, so that any two columns can hold every pair of them.

_SMALL = (0, 1, 2, 3, 5, 8, 16, 31, 32, 41, 64, 0x7F, 0x80, 0xFF, 0x100, -1, -2, -3, -0x80)
_LARGE = {
    16: (4, 7, 15, 17, 0x4000, 0x7F80, 0x8081, 0x6ABD),
    32: (0x7FFF, 0x8000, 0xFFFF, 0x10000, 0x800000, 0x7FFF8000, 0xC0000007, 0x6ABCDEF1),
    64: (63, 0x8000, 2**31 - 1, 2**31, 2**32 - 1, 2**32, -(2**31), 0x91234567_6ABCDEF1),
}
# The zero, the subnormals, 1 and the largest numbers of f16 and of bf16; the last is a NaN in both.
_HALVES = (0, 1, 0x7F, 0x80, 0x3FF, 0x400, 0x3800, 0x3BFF, 0x3C00, 0x3F80, 0x4100, 0x7BFF, 0x7C00, 0x7F7F, 0x7F80)


@cache
def edges(type: Type, halves: bool) -> Array:
    """With `halves`, an integer holds the bits of one or two f16 or bf16 numbers."""
    if type is PRED:
        return (np.arange(EDGES) % 2).astype(bool)
    if not type.is_integer:
        limits = np.finfo(type.dtype)
        sizes = [0.0, limits.smallest_subnormal, limits.smallest_normal, 0.5, 1 - limits.epsneg, 1, 1 + limits.eps, 2]
        sizes += [2.5, 255.5, 65520, 2.0**31, 2.0**63, limits.max, np.inf]
        return np.array([*sizes, *(-size for size in sizes), np.nan], type.dtype)
    if halves:
        low = np.array([*_HALVES, *(each | 0x8000 for each in _HALVES), 0x7FFF], np.uint64)
        return np.asarray((np.roll(low, 7) << 16 | low).astype(type.dtype))
    top = 1 << type.bits - 1
    numbers = (*_SMALL, *_LARGE[type.bits], top - 2, top - 1, top, top + 1)
    return np.array([number % 2**64 for number in numbers], np.uint64).astype(type.dtype)


@cache
def column(type: Type, halves: bool, number: int, count: int) -> Array:
    """Any two columns with different numbers start with every pair of edges. The fuzzer's values fill the rest."""
    first, second = np.divmod(np.arange(EDGES**2), EDGES)
    rest = values("sweep", str(number), type, count - EDGES**2) if type is not PRED else np.arange(count) >> number & 1
    return np.concatenate([edges(type, halves)[(second + number * first) % EDGES], rest.astype(type.dtype)])[:count]
