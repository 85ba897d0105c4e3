"""Fused multiply-add, which NumPy lacks."""

import math
from fractions import Fraction
from functools import partial

import numpy as np

from lanewise.arguments import Array

_SAFE = 2.0**400  # within this factor of 1, no step of the fast path overflows or underflows


def fma(a: Array, b: Array, c: Array, rounding: str = "rn") -> Array:
    """a b + c, rounded once: to nearest (rn), toward zero (rz), down (rm) or up (rp).

    With `c` in float32 the result is too, and only to nearest.
    """
    a, b, c = np.broadcast_arrays(a, b, c)
    if c.dtype == np.float32:  # float64 holds the product exactly
        with np.errstate(all="ignore"):
            return _sum_to_odd(a.astype(np.float64) * b.astype(np.float64), c.astype(np.float64)).astype(np.float32)
    with np.errstate(all="ignore"):
        result = _to_nearest(a, b, c)
        ordinary = np.all([(abs(x) > 1 / _SAFE) & (abs(x) < _SAFE) for x in (a, b, c)], axis=0)
    slow = ~ordinary | (rounding != "rn")
    result[slow] = list(map(partial(_exactly, rounding=rounding), a[slow].tolist(), b[slow].tolist(), c[slow].tolist()))
    return result


def _to_nearest(a: Array, b: Array, c: Array) -> Array:
    """Boldo and Melquiond's method: add the small parts with rounding to odd, which the last addition can undo."""
    (a_high, a_low), (b_high, b_low), product = _split(a), _split(b), a * b
    product_error = a_low * b_low - (product - a_high * b_high - a_low * b_high - a_high * b_low)
    total, total_error = _two_sum(c, product)
    return np.asarray(total + _sum_to_odd(total_error, product_error))


def _sum_to_odd(x: Array, y: Array) -> Array:
    total, lost = _two_sum(x, y)
    even_and_inexact = (total.view(np.int64) & 1 == 0) & (np.abs(lost) > 0)
    return np.where(even_and_inexact, np.nextafter(total, np.copysign(np.inf, lost)), total)


def _split(x: Array) -> tuple[Array, Array]:
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def _two_sum(x: Array, y: Array) -> tuple[Array, Array]:
    total = x + y
    part = total - x
    return total, (x - (total - part)) + (y - part)


def _exactly(a: float, b: float, c: float, rounding: str) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    true = Fraction(a) * Fraction(b) + Fraction(c)
    if true == 0:
        signs = {math.copysign(1, a) * math.copysign(1, b), math.copysign(1, c)}
        return -0.0 if signs == {-1} or (rounding == "rm" and -1 in signs) else 0.0
    try:
        nearest = float(true)
    except OverflowError:
        nearest = math.inf if true > 0 else -math.inf
    downward = rounding == "rm" or (rounding == "rz" and true > 0)
    if rounding != "rn" and (nearest > true if downward else nearest < true):
        nearest = math.nextafter(nearest, -math.inf if downward else math.inf)
    return math.copysign(nearest, 1 if true > 0 else -1)
