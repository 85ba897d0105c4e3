"""AMD's matrix cores, bit for bit. docs/numerics.md has the rules, and the evidence for each model.

Everything is held in float64, in which each product, and each sum of terms that were cut to a common unit, is exact.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lanewise.model.arguments import Array
from lanewise.oracles.formats import finfo
from lanewise.oracles.matrices import NoModel, checked_operands, chunks, exact_product, to_tf32

_LEAST_F32, _LEAST_F16 = 2.0**-126, 2.0**-14  # the least normal numbers
_NO_UNIT = 2.0**-400  # where every term is zero: finer than any product
_EXPONENT_FIELD = np.uint64(0x7FF << 52)
_DEFAULT_NAN = {"float32": 0xFFC0_0000, "float16": 0xFE00, "bfloat16": 0xFFC0}
_FACTOR_NAN = {"float32": 0xFFC0_0A3D, "float16": 0xFE3D, "bfloat16": 0xFFFD}

# Takes a step's products and their units, with k first, then C and the name of its type. Gives the next C.
Step = Callable[[Array, Array, Array, str], Array]


def _rdna3(products: Array, units: Array, c: Array, result: str) -> Array:
    """Magnitudes are cut. A term whose sign opposes C's is complemented, not negated, so it is one unit further off."""
    c = _flushed(c, _LEAST_F32)
    least = _LEAST_F16 if result == "float16" else _NO_UNIT
    unit = np.maximum(units.max(0), np.maximum(_leading(c), least) * 2.0**-26)
    opposed = np.add.reduce(np.signbit(products) != np.signbit(c), 0, np.float64)
    total = np.trunc(products / unit).sum(0) + np.trunc(c / unit) - np.copysign(opposed, c)
    if result == "float16":
        return _narrowed(total * unit, result)
    return _narrowed(_flushed(total.astype(np.float32) * unit, _LEAST_F32), result)


def _rdna4(products: Array, units: Array, c: Array, result: str) -> Array:
    """Each half of the products is summed by itself, and every cut is downward."""
    halves = (2, len(products) // 2, *c.shape)
    sums, unit = _summed(products.reshape(halves), units.reshape(halves), np.floor)
    least = _LEAST_F16 if result == "float16" else _LEAST_F32
    unit = np.maximum(unit.max(0), np.maximum(_leading(c), least) * 2.0**-26)
    addend = np.where((np.abs(c) < unit) & (unit > least), 0, np.floor(c / unit))
    return _narrowed((np.floor(sums / unit).sum(0) + addend) * unit, result)


def _cdna3(products: Array, units: Array, c: Array, result: str) -> Array:
    """The products are cut toward zero and summed before they meet C."""
    sums, unit = _summed(products[None], units[None], np.trunc)
    return _cdna3_added(sums[0], unit[0], c)


def _cdna3_fp8(products: Array, units: Array, c: Array, result: str) -> Array:
    """The even and the odd k are summed apart. A C far below them is dropped, whatever its sign."""
    by_parity = (np.stack([terms[::2], terms[1::2]]) for terms in (products, units))
    sums, unit = _summed(next(by_parity), next(by_parity), np.trunc)
    unit = unit.max(0)
    return _cdna3_added(_floored(sums, unit).sum(0), unit, np.where(np.abs(c) < unit / 2, 0, c))


def _cdna3_added(total: Array, unit: Array, c: Array) -> Array:
    unit = np.maximum(unit, np.maximum(_leading(c), _LEAST_F32) * 2.0**-24)
    total = _floored(total, unit * 2.0**-8) + _floored(c, unit) + 0.0
    total = _floored(total, np.maximum(_leading(total), _LEAST_F32) * 2.0**-31)
    return total.astype(np.float32).astype(np.float64)


def _summed(groups: Array, units: Array, cut: Callable[[Array], Array]) -> tuple[Array, Array]:
    """The sum of each group of products, cut to the largest of their units; and that unit."""
    unit = np.maximum(units.max(1), _NO_UNIT)
    return cut(groups / unit[:, None]).sum(1) * unit, unit


def _floored(values: Array, unit: Array) -> Array:
    return np.asarray(np.floor(values / unit) * unit)


def _flushed(values: Array, least: float) -> Array:
    return np.asarray(values * (np.abs(values) >= least))


def _leading(values: Array) -> Array:
    """The power of two at or below each magnitude, or 0."""
    return np.asarray(values.view(np.uint64) & _EXPONENT_FIELD).view(np.float64)


def _narrowed(total: Array, result: str) -> Array:
    """RDNA rounds to nearest even, and to +0 from either side. bf16 is the upper half of the f32 result."""
    rounded = total.astype(np.float16).astype(np.float32) if result == "float16" else total.astype(np.float32)
    rounded += 0
    if result == "bfloat16":
        rounded.view(np.uint32)[...] &= np.uint32(0xFFFF_0000)
    return rounded.astype(np.float64)


@dataclass(frozen=True)
class Core:
    """How one generation multiplies one kind of operand."""

    step: Step
    length: int  # products in a step
    flushes: bool = False  # subnormal factors
    overflows: bool = False  # whether a product beyond f32's range is infinite
    factor_nan: str = "never"  # when a NaN is _FACTOR_NAN: for a NaN "factor", for "any" made here, or "never"


class Chip(NamedTuple):
    """What has a model on one architecture."""

    instruction: str
    cores: dict[tuple[str, str, str], Core]  # by the dtypes of A, B and C
    integers: set[str]  # the dtypes of A and B that it sums exactly


def _both_ways(formats: tuple[str, str], core: Core) -> dict[tuple[str, str, str], Core]:
    return {(a, b, "float32"): core for a, b in product(formats, repeat=2)}


def _rdna(f16: Core, bf16: Core) -> dict[tuple[str, str, str], Core]:
    return {(a, a, c): core for a, core in (("float16", f16), ("bfloat16", bf16)) for c in ("float32", a)}


_DOT2, _DOT4 = Core(_rdna3, 2, factor_nan="factor"), Core(_rdna4, 4, factor_nan="factor")
_RDNA3 = _rdna(_DOT2, replace(_DOT2, flushes=True))
_RDNA4 = _rdna(_DOT4, _DOT4) | _both_ways(("float8_e4m3fn", "float8_e5m2"), Core(_rdna4, 8, factor_nan="any"))
_CDNA3 = {
    ("float16", "float16", "float32"): Core(_cdna3, 8),
    ("bfloat16", "bfloat16", "float32"): Core(_cdna3, 8, overflows=True),
    ("float32", "float32", "float32"): Core(_cdna3, 4, overflows=True),
} | _both_ways(("float8_e4m3fnuz", "float8_e5m2fnuz"), Core(_cdna3_fp8, 16))
CHIPS = {
    "gfx942": Chip("mfma", _CDNA3, {"int8"}),
    **dict.fromkeys(("gfx1100", "gfx1101", "gfx1102", "gfx1151"), Chip("wmma", _RDNA3, {"int8", "uint8"})),
    **dict.fromkeys(("gfx1200", "gfx1201"), Chip("wmma", _RDNA4, {"int8", "uint8"})),
}


def matrix_core_bits(a: Array, b: Array, c: Array, arch: str) -> Array:
    """`mma_bits` for one of `CHIPS`, on operands whose batch shapes agree."""
    instruction, cores, integers = CHIPS[arch]
    types = (a.dtype.name, b.dtype.name, c.dtype.name)
    if {*types[:2]} <= integers and c.dtype == np.int32:
        return exact_product(a, b, c)
    if types not in cores:
        raise NoModel(f"there is no validated model of {instruction} on {arch} for {a.dtype} x {b.dtype} + {c.dtype}")
    with np.errstate(all="ignore"):
        return _chain(*((to_tf32(a), to_tf32(b)) if a.dtype == np.float32 else (a, b)), c, cores[types])


def dot_bits(a: ArrayLike, b: ArrayLike, c: ArrayLike, arch: str) -> Array:
    """What RDNA's `v_dot2` and `v_dot4` of floating-point types return, for shapes (..., K), (..., K) and (...).

    They are a step of that chip's WMMA. K is 2 for 16-bit factors, and 4 for fp8. Raises NoModel on other chips.
    """
    a, b, c = map(np.asarray, (a, b, c))
    if arch not in CHIPS or CHIPS[arch].instruction != "wmma" or a.shape[-1] * a.itemsize != 4:
        raise NoModel(f"there is no validated model of a dot product of {a.shape[-1]} {a.dtype} on {arch!r}")
    return matrix_core_bits(*checked_operands(a[..., None, :], b[..., None], c[..., None, None]), arch)[..., 0, 0]


def rdna3_bound(a: Array, b: Array, c: Array, inherited: Array | float = 0) -> Array:
    """How far RDNA3 can land from A B + C of whole numbers, whichever products it pairs and in whichever order.

    In a step, each of three terms is off by a unit at most, which is 2^-24 of the sum of magnitudes or less.
    Then the step rounds to nearest, or for bf16 also cuts. `inherited` is how far C may already be from `c`.
    """
    rounding = {"float32": 2.0**-24, "float16": 2.0**-11, "bfloat16": 2.0**-24 + 2.0**-7}[c.dtype.name]
    growth = np.expm1(-(-a.shape[-1] // 2) * (np.log1p(3 * 2.0**-24) + np.log1p(rounding)))
    a, b, c = (np.abs(x.astype(np.float64)) for x in (a, b, c))
    return np.asarray(inherited + growth * (a @ b + c + inherited))


def _chain(a: Array, b: Array, c: Array, core: Core) -> Array:
    """Each step's result is the next one's C."""
    (m, depth), n, result = a.shape[-2:], c.shape[-1], c.dtype.name
    a, a_powers = _decoded(a.reshape(-1, m, depth).transpose(2, 0, 1), core)
    b, b_powers = _decoded(b.reshape(-1, depth, n).transpose(1, 0, 2), core)
    b_units = b_powers * 2.0**-24  # a product keeps 24 bits below its exponent
    sums = c.reshape(-1, m, n).astype(np.float64)
    for batch, band in chunks(len(sums), m, n):
        total = sums[batch, band]
        for k in range(0, len(a), core.length):
            left, right = np.s_[k : k + core.length, batch, band, None], np.s_[k : k + core.length, batch, None]
            products = a[left] * b[right]
            if core.overflows:
                np.multiply(products, np.inf, out=products, where=np.abs(products) >= 2.0**128)
            plain = products.sum(0) + total  # which is right about infinities and NaN
            rounded = core.step(products, a_powers[left] * b_units[right], total, result)
            total = np.where(np.isfinite(plain), rounded, plain)
        sums[batch, band] = total
    d = sums.astype(c.dtype)
    if (nans := np.isnan(sums)).any():
        words: Any = d.view(f"u{d.itemsize}")
        words[nans] = _nans(a, b, c.reshape(d.shape), core)[nans]
    return d.reshape(c.shape)


def _decoded(x: Array, core: Core) -> tuple[Array, Array]:
    """Values, with zeros to fill the last step, and the powers of two that they are aligned by."""
    values, least = np.zeros((len(x) + -len(x) % core.length, *x.shape[1:])), float(finfo(x.dtype).smallest_normal)
    values[: len(x)] = x
    if core.flushes:
        values = _flushed(values, least)
    return values, np.maximum(_leading(values), least) * (values != 0)


def _nans(a: Array, b: Array, c: Array, core: Core) -> Array:
    """The bits of each result, should it be NaN. RDNA hands on C's, unless a step's products make one."""
    word = np.dtype(f"u{c.itemsize}").type
    default, of_factor = word(_DEFAULT_NAN[c.dtype.name]), word(_FACTOR_NAN[c.dtype.name])
    if core.factor_nan == "never":
        return np.full(c.shape, default)
    invalid = of_factor if core.factor_nan == "any" else default
    quiet = word(1 << int(finfo(c.dtype).nmant) - 1)
    words: Array = np.where(np.isnan(c), c.view(word) | quiet, invalid)
    for k in range(0, len(a), core.length):
        left, right = a[k : k + core.length, :, :, None], b[k : k + core.length, :, None]
        words[np.isnan((left * right).sum(0))] = invalid
        words[np.isnan(left).any(0) | np.isnan(right).any(0)] = of_factor
    return words
