"""Sums and products of float64 arrays, with their exact rounding errors."""

import numpy as np

from lanewise.model.arguments import Array


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and what it lacks."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def sum_to_odd(a: Array, b: Array) -> Array:
    """An inexact sum gets an odd last bit, so that rounding it again to fewer bits is as good as rounding once."""
    total, error = two_sum(a, b)
    inexact = abs(error) > 0
    toward_zero = total.view(np.int64) - (inexact & (np.signbit(error) != np.signbit(total)))
    return np.asarray((toward_zero | inexact).view(np.float64))


def two_product(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded product, and what it lacks, unless a part overflows or underflows."""
    (a_high, a_low), (b_high, b_low), product = _split(a), _split(b), a * b
    return product, a_low * b_low - (product - a_high * b_high - a_low * b_high - a_high * b_low)


def _split(a: Array) -> tuple[Array, Array]:
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high
