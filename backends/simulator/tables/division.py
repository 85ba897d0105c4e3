"""The three instructions that make a correctly rounded quotient out of a reciprocal and some FMAs.

The guides' pseudo-code has slips here, with which its own sequence would not divide. These rules are the ones that AMD
measured on gfx1100 and gfx1201, and published in ROCm/rocm-systems (rocjitsu's division.h).
"""

import sys
from fractions import Fraction

import numpy as np

from lanewise.backends.simulator.tables.floats import bits_of, fused
from lanewise.backends.simulator.tables.rows import Table, rows
from lanewise.model.arguments import Array

_SCALE = {4: 64, 8: 128}  # as a power of two, by the type's bytes
_FAR_APART = {4: 96, 8: 768}  # a difference of exponents


def _exponent(a: Array) -> Array:
    """The biased field."""
    info = np.finfo(a.dtype)
    return (bits_of(a) >> info.nmant & (1 << info.nexp) - 1).astype(np.int64)


def _scale(a: Array, denominator: Array, numerator: Array) -> tuple[Array, Array]:
    """`a` is one of the other two. The mask says where they are scaled unequally, which v_div_fmas undoes."""
    info, up, far = np.finfo(a.dtype), _SCALE[a.itemsize], _FAR_APART[a.itemsize]
    above, below, is_denominator = _exponent(numerator), _exponent(denominator), a == denominator
    huge_quotient, tiny_quotient = above - below >= far, below - above >= far
    huge_denominator = below >= 2 * info.maxexp - 3  # its reciprocal may be subnormal
    rules: list[tuple[Array, Array | int]] = [  # the first that holds gives the power of two
        (huge_quotient, up * is_denominator),
        (below == 0, up),
        (huge_denominator, -up * (is_denominator | ~tiny_quotient)),
        (tiny_quotient, up * ~is_denominator),
        (above <= info.nmant + 1, up),
    ]
    scaled = np.ldexp(a, np.select([holds for holds, _ in rules], [power for _, power in rules]))
    return np.where((numerator == 0) | (denominator == 0), -np.nan, scaled), huge_quotient | tiny_quotient


def _fused_and_scaled(a: Array, b: Array, c: Array, unequal: Array) -> Array:
    """`c` is nearly the quotient, so its size tells which way it was scaled."""
    powers = np.where(np.abs(c) >= 2, 1, -1) * _SCALE[c.itemsize] * unequal
    result = np.asarray(np.ldexp(fused(a, b, c), powers))
    if c.itemsize == 8:  # where that scales down, it may have rounded twice or overflowed too soon
        for lane in np.flatnonzero((powers < 0) & np.isfinite([a, b, c]).all(0)):
            exact = (Fraction(a[lane]) * Fraction(b[lane]) + Fraction(c[lane])) / 2 ** _SCALE[8]
            if 0 < abs(exact) <= sys.float_info.max:
                result[lane] = exact
    return result


def _fix_up(quotient: Array, denominator: Array, numerator: Array) -> Array:
    """The quotient's sign, and the special cases."""
    size = np.where(np.isfinite(quotient), np.abs(quotient), np.inf)
    if quotient.itemsize > 2:
        info = np.finfo(quotient.dtype)
        size[_exponent(numerator) - _exponent(denominator) < info.minexp - info.nmant - 1] = 0
    ordinary = np.isfinite(numerator) & np.isfinite(denominator) & (numerator != 0) & (denominator != 0)
    special = numerator / denominator
    return np.where(ordinary, np.copysign(size, special), special)


DIVISION: Table = {
    **rows("v_div_scale_T", "T T T -> T mask", _scale, "f32 f64"),
    **rows("v_div_fmas_T", "T T T mask -> T", _fused_and_scaled, "f32 f64", unwritten=("vcc",), flushes=False),
    **rows("v_div_fixup_T", "T T T -> T", _fix_up, "f16 f32 f64"),
    **rows("v_div_fixup_legacy_T", "T T T -> T", _fix_up, "f16"),
}
