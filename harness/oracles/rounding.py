"""IEEE 754 arithmetic in any binary format up to float64, in each rounding mode, with no loop over the elements.

Operands and results are float64 arrays. A mode is "rn" (to nearest, ties to even), "rz" (toward zero), "rm" (down) or
"rp" (up). NumPy warns of overflows and NaNs on the way, so call these under `np.errstate(all="ignore")`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lanewise.model.arguments import Array
from lanewise.oracles.error_free import sum_to_odd, two_product, two_sum

TO_INTEGER = {"rn": np.rint, "rz": np.trunc, "rm": np.floor, "rp": np.ceil}
_FAR = 200  # binades apart, beyond which only the sign of the smaller term of a sum matters


@dataclass(frozen=True)
class Format:
    """A binary floating-point format, with subnormals and infinities."""

    precision: int  # its significant bits
    most_exponent: int

    @cached_property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.most_exponent)

    @cached_property
    def largest(self) -> float:
        return (2 - 2.0 ** (1 - self.precision)) * 2.0**self.most_exponent


HALF, BFLOAT, SINGLE, DOUBLE = Format(11, 15), Format(8, 127), Format(24, 127), Format(53, 1023)


def rounded(x: Array, format: Format, mode: str) -> Array:
    """`x` as `format` holds it."""
    if format is DOUBLE:
        return x
    if format is SINGLE and mode == "rn":
        return x.astype(np.float32).astype(np.float64)
    last_place = np.maximum(np.frexp(x)[1], 2 - format.most_exponent) - format.precision
    result: Array = np.ldexp(TO_INTEGER[mode](np.ldexp(x, -last_place)), last_place)
    result = np.where(abs(result) > format.largest, result * np.inf, result)
    if mode == "rn":
        return result
    least, most = -np.inf if mode == "rm" else -format.largest, np.inf if mode == "rp" else format.largest
    return np.where(np.isinf(x), x, np.minimum(np.maximum(result, least), most))


def add(a: Array, b: Array, format: Format, mode: str) -> Array:
    """a + b."""
    if mode == "rm":  # which also gives an exact zero its sign
        return -add(-a, -b, format, "rp")
    if format is not DOUBLE:
        return rounded(sum_to_odd(a, b), format, mode)
    total: Array = a + b
    if mode == "rn":
        return total
    return _directed(total, np.where(abs(a) >= abs(b), b - (total - a), a - (total - b)), mode)


def multiply(a: Array, b: Array, format: Format, mode: str) -> Array:
    """a b."""
    if format is not DOUBLE or mode == "rn":
        return rounded(a * b, format, mode)
    (x, x_exponent), (y, y_exponent) = np.frexp(a), np.frexp(b)
    return _scaled(*two_product(x, y), x_exponent + y_exponent, mode)


def divide(a: Array, b: Array, format: Format, mode: str) -> Array:
    """a / b. In float64, a quotient of narrower numbers is exact or is far from where their rounding changes."""
    if format is not DOUBLE or mode == "rn":
        return rounded(a / b, format, mode)
    (x, x_exponent), (y, y_exponent) = np.frexp(a), np.frexp(b)
    quotient = x / y
    back, lost = two_product(quotient, y)
    return _scaled(quotient, (x - back - lost) * y, x_exponent - y_exponent, mode)


def sqrt(a: Array, format: Format, mode: str) -> Array:
    """The square root."""
    root = np.sqrt(a)
    if format is not DOUBLE or mode == "rn":
        return rounded(root, format, mode)
    x, exponent = np.frexp(root)
    back, lost = two_product(x, x)
    return _directed(root, np.ldexp(a, -2 * exponent) - back - lost, mode)


def fma(a: Array, b: Array, c: Array, format: Format, mode: str) -> Array:
    """a b + c, rounded once."""
    if format is not DOUBLE:
        return add(a * b, c, format, mode)
    if mode == "rm":
        return -fma(-a, b, -c, format, "rp")
    # Boldo and Melquiond's method, on numbers near 1, where no step overflows or underflows.
    (x, x_exponent), (y, y_exponent), (z, z_exponent) = np.frexp(a), np.frexp(b), np.frexp(c)
    exponent = x_exponent + y_exponent
    exponent = np.where(c == 0, exponent, np.maximum(exponent, z_exponent - _FAR))
    product, product_error = two_product(x, y)
    total, total_error = two_sum(np.ldexp(z, np.maximum(z_exponent - exponent, -_FAR)), product)
    result = _scaled(*two_sum(total, sum_to_odd(total_error, product_error)), exponent, mode)
    return np.where((product != 0) & np.isfinite(total), result, product + c)


def from_integer(n: Array, format: Format, mode: str) -> Array:
    """An integer of up to 64 bits."""
    if n.itemsize < 8:
        return rounded(n.astype(np.float64), format, mode)
    return add((n >> 32).astype(np.float64) * 2.0**32, (n & 0xFFFFFFFF).astype(np.float64), format, mode)


def _directed(nearest: Array, error: Array, mode: str) -> Array:
    """The true value lies on the side of `nearest` that the sign of `error` gives. A NaN there means no error."""
    toward = np.copysign(np.inf, -nearest) if mode == "rz" else np.inf if mode == "rp" else -np.inf
    return np.where(error * toward > 0, np.nextafter(nearest, toward), nearest)


def _scaled(nearest: Array, error: Array, exponent: Array, mode: str) -> Array:
    """Times a power of two, which rounds again where the result overflows or is subnormal."""
    result = np.ldexp(nearest, exponent)
    lost = nearest - np.ldexp(result, -exponent)
    if mode != "rn":
        return _directed(result, np.where(lost == 0, error, lost), mode)
    false_tie = (np.ldexp(abs(lost), exponent + 1075) == 1) & (lost * error > 0)
    return np.where(false_tie, np.copysign(result + np.copysign(5e-324, lost), nearest), result)
