"""Operands for instructions that round: every value of a narrow type, and of a wide one those where rounding turns."""

from functools import cache

import numpy as np

from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.types import Type
from lanewise.model.arguments import Array

_MULTIPLE = 1 << 14  # of the count of values; also the least number of random ones
# Where a float64 meets the ends of a narrower format or of an integer, or loses its fraction; and its own ends.
_SPANS = ((-1023, -1022), (-151, -147), (-136, -124), (-27, -12), (-2, 17), (22, 25), (30, 33), (51, 54), (62, 65))
_DOUBLE_EXPONENTS = [each for low, high in (*_SPANS, (126, 128), (1023, 1024)) for each in range(low, high + 1)]


def values(rng: np.random.Generator, type: Type, count: int = 1) -> Array:
    """`count` columns, each with all the values. A type of 8 bits has its 256 in each of two columns, in every pair."""
    word = f"u{type.dtype.itemsize}"
    if type.bits == 8 and count == 2:
        return np.arange(1 << 16, dtype=np.uint16).view(type.dtype).reshape(-1, 2)
    if type.bits <= 16:
        column = np.arange(1 << type.bits, dtype=word)
    else:
        edges = _edges(type)
        column = np.concatenate([edges, random_bits(rng, type, _MULTIPLE + -len(edges) % _MULTIPLE)])
    return np.stack([column, *(rng.permutation(column) for _ in range(count - 1))], axis=1).view(type.dtype)


@cache
def _edges(type: Type) -> Array:
    if type.is_integer:
        sizes = np.concatenate([[np.uint64(0)], *(_fractions(top) | np.uint64(1 << top) for top in range(type.bits))])
        return np.concatenate([sizes, -sizes]).astype(f"u{type.dtype.itemsize}")
    exponents = np.arange(256) if type.bits == 32 else np.array(_DOUBLE_EXPONENTS) + 1023
    fraction_bits = type.precision - 1
    sizes = (exponents.astype(np.uint64)[:, None] << np.uint64(fraction_bits) | _fractions(fraction_bits)).ravel()
    return np.concatenate([sizes, sizes | np.uint64(1 << type.bits - 1)]).astype(f"u{type.dtype.itemsize}")


def _fractions(bits: int) -> Array:
    """A tie at each place, after an even, an odd and the greatest number; each tie of fp8; and their neighbours."""
    ties = [(before << 1 | 1) << place for place in range(bits) for before in (0, 1, -1)]
    ties += [leading << max(bits - 4, 0) for leading in range(16)]
    return np.array(sorted({(tie + step) % (1 << bits) for tie in ties for step in (-1, 0, 1)}), np.uint64)
