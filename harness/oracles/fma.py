"""Fused multiply-add, which NumPy lacks."""

import math
from functools import partial

import numpy as np

from lanewise.model.arguments import Array
from lanewise.oracles.error_free import sum_to_odd, two_product, two_sum

_SAFE = 2.0**400  # within this factor of 1, no step of the fast path overflows or underflows


def fma(a: Array, b: Array, c: Array, rounding: str = "rn") -> Array:
    """a b + c, rounded once: to nearest (rn), toward zero (rz), down (rm) or up (rp).

    With `c` in float32 the result is too, and only to nearest.
    """
    a, b, c = np.broadcast_arrays(a, b, c)
    if c.dtype == np.float32:  # float64 holds the product exactly
        with np.errstate(all="ignore"):
            return sum_to_odd(a.astype(np.float64) * b.astype(np.float64), c.astype(np.float64)).astype(np.float32)
    with np.errstate(all="ignore"):
        ordinary = _is_ordinary(a) & _is_ordinary(b) & (_is_ordinary(c) | (c == 0))
        # With no finite product to round, plain arithmetic is right. The sign of a zero depends on the rounding.
        plain = (a == 0) | (b == 0) | ~np.isfinite(a) | ~np.isfinite(b)
        result = np.where(plain, a * b + c, _of_ordinary(a, b, c, rounding))
    slow = ~(ordinary | plain) | ((result == 0) & (~plain | (rounding == "rm")))
    result[slow] = list(map(partial(_exactly, rounding=rounding), a[slow].tolist(), b[slow].tolist(), c[slow].tolist()))
    return result


def _is_ordinary(x: Array) -> Array:
    return np.asarray((abs(x) > 1 / _SAFE) & (abs(x) < _SAFE))


def _of_ordinary(a: Array, b: Array, c: Array, rounding: str) -> Array:
    """Boldo and Melquiond's method: add the small parts with rounding to odd, which the last addition can undo."""
    product, product_error = two_product(a, b)
    total, total_error = two_sum(c, product)
    nearest = np.asarray(total + sum_to_odd(total_error, product_error))
    if rounding == "rn":
        return nearest
    # Boldo and Muller's exact error of an FMA, of which the sign tells on which side the true value lies.
    low, least = two_sum(c, product_error)
    high, middle = two_sum(product, low)
    error = ((high - nearest) + middle) + least
    direction = {"rp": 1.0, "rm": -1.0}.get(rounding) or -np.sign(nearest)
    return np.where(error * direction > 0, np.nextafter(nearest, direction * np.inf), nearest)


def _exactly(a: float, b: float, c: float, rounding: str) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    (a_top, a_bottom), (b_top, b_bottom), (c_top, c_bottom) = map(float.as_integer_ratio, (a, b, c))
    top, bottom = a_top * b_top * c_bottom + c_top * a_bottom * b_bottom, a_bottom * b_bottom * c_bottom
    if top == 0:
        signs = {math.copysign(1, a) * math.copysign(1, b), math.copysign(1, c)}
        return -0.0 if signs == {-1} or (rounding == "rm" and -1 in signs) else 0.0
    sign = 1 if top > 0 else -1
    try:
        nearest = top / bottom
        near_top, near_bottom = nearest.as_integer_ratio()
        excess = near_top * bottom - top * near_bottom if rounding != "rn" else 0
    except OverflowError:
        nearest, excess = sign * math.inf, sign
    downward = rounding == "rm" or (rounding == "rz" and top > 0)
    if rounding != "rn" and (excess > 0 if downward else excess < 0):
        nearest = math.nextafter(nearest, -math.inf if downward else math.inf)
    return math.copysign(nearest, sign)
