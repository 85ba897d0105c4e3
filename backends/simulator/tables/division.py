"""The three instructions that make a correctly rounded quotient out of a reciprocal and some FMAs.

The guides' pseudo-code has slips here, with which its own sequence would not divide. Each is noted where it is mended.
"""

from fractions import Fraction

import numpy as np

from lanewise.backends.simulator.tables.floats import bits_of, fused
from lanewise.backends.simulator.tables.rows import Table, rows
from lanewise.model.arguments import Array

_SCALE = {4: 64, 8: 128}  # as a power of two, by the type's bytes
_NEAR_OVERFLOW = {4: 96, 8: 768}  # a difference of exponents


def _exponent(a: Array) -> Array:
    """The biased field."""
    info = np.finfo(a.dtype)
    return (bits_of(a) >> info.nmant & (1 << info.nexp) - 1).astype(np.int64)


def _scale(a: Array, denominator: Array, numerator: Array) -> tuple[Array, Array]:
    """`a` is one of the other two. The mask says where they are scaled unequally, which v_div_fmas undoes."""
    info, up = np.finfo(a.dtype), _SCALE[a.itemsize]
    huge_denominator = np.abs(denominator) * info.smallest_normal > 1
    tiny_quotient = np.abs(numerator / denominator) < info.smallest_normal
    conditions, powers, unequal = zip(
        (_exponent(numerator) - _exponent(denominator) >= _NEAR_OVERFLOW[a.itemsize], up * (a == denominator), True),
        (_exponent(denominator) == 0, up, False),
        (huge_denominator & tiny_quotient, -up * (a == denominator), True),  # the guides scale up, which overflows
        (huge_denominator, -up, False),
        (tiny_quotient, up * (a == numerator), True),
        (_exponent(numerator) <= info.nmant + (a.itemsize == 8), up, False),
        strict=True,
    )
    zero = (numerator == 0) | (denominator == 0)
    scaled = np.ldexp(a, np.select(conditions, powers))
    return np.where(zero, np.nan, scaled), np.select(conditions, unequal, False) & ~zero


def _fused_and_scaled(a: Array, b: Array, c: Array, unequal: Array) -> Array:
    """`c` is nearly the quotient, so its size tells which way it was scaled. The guides give only one way."""
    powers = np.where(np.abs(c) > 1, 1, -1) * _SCALE[c.itemsize] * unequal
    result = np.asarray(np.ldexp(fused(a, b, c), powers))
    if c.itemsize == 8:  # where the result is subnormal, that has rounded twice
        for lane in np.flatnonzero((powers < 0) & np.isfinite(result)):
            exact = Fraction(a[lane]) * Fraction(b[lane]) + Fraction(c[lane])
            result[lane] = exact / 2 ** _SCALE[8]
    return result


def _fix_up(quotient: Array, denominator: Array, numerator: Array) -> Array:
    """The special cases. The guides test the denominator for overflow, where they mean the quotient."""
    info = np.finfo(quotient.dtype)
    underflows = _exponent(numerator) - _exponent(denominator) < info.minexp - info.nmant - 1
    size = np.where(underflows, 0, np.where(np.isfinite(quotient), np.abs(quotient), np.inf))
    ordinary = np.isfinite(numerator) & np.isfinite(denominator) & (numerator != 0) & (denominator != 0)
    special = numerator / denominator
    return np.where(ordinary, np.copysign(size, special), special)


DIVISION: Table = {
    **rows("v_div_scale_T", "T T T -> T mask", _scale, "f32 f64"),
    **rows("v_div_fmas_T", "T T T mask -> T", _fused_and_scaled, "f32 f64", unwritten=("vcc",)),
    **rows("v_div_fixup_T", "T T T -> T", _fix_up, "f16 f32 f64"),
    **rows("v_div_fixup_legacy_T", "T T T -> T", _fix_up, "f16"),
}
