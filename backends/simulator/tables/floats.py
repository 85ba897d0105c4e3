"""The vector ALU's floating-point arithmetic. A function may give float64, which is then rounded to its row's type."""

import math
from collections.abc import Callable
from functools import cache
from operator import add, mul, sub

import numpy as np

from lanewise.backends.simulator.tables.rows import Table, rows
from lanewise.model.arguments import Array
from lanewise.oracles.error_free import sum_to_odd
from lanewise.oracles.fma import fma

_ALL, _NARROW = "f16 f32 f64", "f16 f32"
_OF_ONE, _OF_TWO, _OF_THREE = "T -> T", "T T -> T", "T T T -> T"
_INTO_RESULT = ("result",)
Function = Callable[..., Array]


def wide(a: Array) -> Array:
    """As float64."""
    return a.astype(np.float64)


def bits_of(a: Array) -> Array:
    """As unsigned integers of the same width."""
    return a.view(f"u{a.itemsize}")


def flushed(a: Array) -> Array:
    """With a zero of the same sign for each subnormal."""
    return np.where(np.abs(a) < np.finfo(a.dtype).smallest_normal, a * 0, a)


def quieted(a: Array) -> Array:
    """With each signalling NaN made quiet."""
    return np.asarray(a * 1)


def is_signalling(a: Array) -> Array:
    """Which are signalling NaNs."""
    return np.asarray(np.isnan(a) & (bits_of(a) >> np.finfo(a.dtype).nmant - 1 & 1 == 0))


def fused(a: Array, b: Array, c: Array) -> Array:
    """a b + c, such that rounding it to the operands' type rounds once."""
    if c.itemsize == 8:
        return fma(a, b, c)
    product, addend = wide(a) * b, wide(c)
    total = product + addend
    # Where the sum is exact, as in most tests of a GEMM, there is nothing to mend.
    exact = (total - product == addend) & (total - addend == product)
    return total if exact.all() else sum_to_odd(product, addend)


def from_bf16(bits: Array) -> Array:
    """As float32."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


def _unfused(a: Array, b: Array, c: Array) -> Array:
    return np.asarray(flushed(a * b) + c)


def _zero_wins(function: Function) -> Function:
    """Under Direct3D 9's rules, zero times anything is zero."""
    return lambda a, b, *c: np.where((a == 0) | (b == 0), c[0] if c else 0, function(a, b, *c))


def extreme(keeps: Function, *, least: bool) -> Function:
    """A min or max, whose result is a NaN wherever it `keeps` an operand. Otherwise NaNs lose."""

    def choose(a: Array, b: Array) -> Array:
        first = np.where(a == b, np.signbit(a) == least, (a < b) == least)  # -0 is below +0
        return quieted(np.where(keeps(a) | (~keeps(b) & (np.isnan(b) | (first & ~np.isnan(a)))), a, b))

    return choose


def nowhere(a: Array) -> Array:
    """For an `extreme` that keeps no NaN."""
    return np.zeros(a.shape, bool)


def _extremes(suffixes: tuple[str, str], keeps: Function) -> Table:
    low, high = extreme(keeps, least=True), extreme(keeps, least=False)

    def median(a: Array, b: Array, c: Array) -> Array:
        top = high(high(a, b), c)
        rest = np.where(top == a, high(b, c), np.where(top == b, high(a, c), high(a, b)))
        return np.where(np.isnan(a) | np.isnan(b) | np.isnan(c), low(low(a, b), c), rest)

    long, tail = suffixes
    lesser, greater = f"min{long}", f"max{long}"
    return {
        **rows(f"v_{lesser}{tail}_T", _OF_TWO, low, _ALL),
        **rows(f"v_{greater}{tail}_T", _OF_TWO, high, _ALL),
        **rows(f"v_{lesser}3{tail}_T", _OF_THREE, lambda a, b, c: low(low(a, b), c), _NARROW),
        **rows(f"v_{greater}3{tail}_T", _OF_THREE, lambda a, b, c: high(high(a, b), c), _NARROW),
        **rows(f"v_{lesser}{greater}{tail}_T", _OF_THREE, lambda a, b, c: high(low(a, b), c), _NARROW),
        **rows(f"v_{greater}{lesser}{tail}_T", _OF_THREE, lambda a, b, c: low(high(a, b), c), _NARROW),
        **rows(f"v_med3{tail}_T" * (not long), _OF_THREE, median, _NARROW),
    }


def _fraction(a: Array) -> Array:
    return np.asarray(np.minimum(a - np.floor(a), 1 - np.finfo(a.dtype).epsneg))


def _scaled(a: Array, power: Array) -> Array:
    return np.asarray(np.ldexp(wide(a), np.clip(power, -4096, 4096)))


def _sine(turns: Array) -> Array:
    """Of that many whole turns. The range is reduced exactly, so that zeros are true zeros."""
    turns = np.where(np.abs(turns) > 0.5, turns - np.rint(turns), turns)
    return np.asarray(np.sin(2 * np.pi * np.where(np.abs(turns) > 0.25, np.copysign(0.5, turns) - turns, turns)))


def _cosine(turns: Array) -> Array:
    return _sine(0.25 - np.abs(turns - np.rint(turns)))


@cache
def _two_over_pi() -> int:
    """Its first 1,201 bits after the point, by Machin's formula."""
    one = 1 << 1300

    def arccotangent(x: int) -> int:
        return sum((-1) ** n * (one // x ** (2 * n + 1) // (2 * n + 1)) for n in range(300))

    return (one << 1202) // (16 * arccotangent(5) - 4 * arccotangent(239))


def _segment_of_two_over_pi(a: Array, segment: Array) -> Array:
    def one(exponent: int, segment: int) -> float:
        shift = (segment & 31) * 53 + max(0, exponent - 1077)
        bits = _two_over_pi() << shift >> 1201 - 53 & (1 << 53) - 1
        power = 128 * (exponent >= 1968) - 53 - shift
        return math.ldexp(bits >> max(0, -1074 - power), max(power, -1074))  # a subnormal is rounded toward zero

    return np.array(list(map(one, (bits_of(a) >> 52 & 0x7FF).tolist(), segment.tolist())))


def _truncated(true: Array, like: Array) -> Array:
    """Toward zero, at the 24 bits of an f32."""
    if like.itemsize == 8:
        return np.where(np.isnan(true), true, (bits_of(true) >> 29 << 29).view(np.float64))
    nearest = true.astype(np.float32)
    return np.where(np.isfinite(nearest) & (np.abs(nearest) > np.abs(true)), np.nextafter(nearest, 0), nearest)


def _truncated_reciprocal(true: Array, a: Array) -> Array:
    """But the nearest where division starts from it.

    No Newton step mends the truncated reciprocal of a significand of all ones, so IEEE division would fail. And chips
    round that of some whole numbers up, which shows a bug in LLVM's division of 24-bit integers.
    """
    all_ones, whole = np.abs(np.frexp(a)[0]) == 1 - np.finfo(a.dtype).epsneg, (a == np.trunc(a)) & (np.abs(a) < 2**24)
    return np.where(all_ones | (whole & (a.itemsize == 4)), true, _truncated(true, a))


def _approximate(names: str, function: Function, types: str, cut: Function = _truncated, **traits: bool) -> Table:
    """In f32 and f64, an unbiased launch truncates.

    The nearest value would pass an exact comparison, and so hide a compiler that left out the steps which refine it.
    """

    def true(a: Array) -> Array:
        return function(wide(a))

    def truncated(a: Array) -> Array:
        return cut(true(a), a)

    return {
        **rows(names, _OF_ONE, true, "f16" * ("f16" in types), error=1),
        **rows(names, _OF_ONE, truncated, "f32", rival=true, error=1, **traits),
        **rows(names.split()[0], _OF_ONE, truncated, "f64" * ("f64" in types), rival=true, error=2**29),
    }


FLOATS: Table = {
    **rows("v_add_T", _OF_TWO, add, _ALL),
    **rows("v_sub_T", _OF_TWO, sub, _NARROW),
    **rows("v_subrev_T", _OF_TWO, lambda a, b: b - a, _NARROW),
    **rows("v_mul_T", _OF_TWO, mul, _ALL),
    **rows("v_fma_T", _OF_THREE, fused, _ALL),
    **rows("v_fmaak_T v_fmamk_T", _OF_THREE, fused, _NARROW),
    **rows("v_fma_legacy_T", _OF_THREE, fused, "f16"),
    **rows("v_fmac_T", _OF_THREE, fused, _ALL, unwritten=_INTO_RESULT),
    **rows("v_mad_T v_madak_T v_madmk_T", _OF_THREE, _unfused, _NARROW, flushes=True),
    **rows("v_mad_legacy_T", _OF_THREE, _unfused, "f16", flushes=True),
    **rows("v_mac_T", _OF_THREE, _unfused, _NARROW, flushes=True, unwritten=_INTO_RESULT),
    **rows("v_mul_legacy_T v_mul_dx9_zero_T", _OF_TWO, _zero_wins(mul), "f32"),
    **rows("v_fma_dx9_zero_T", _OF_THREE, _zero_wins(fused), "f32"),
    **rows("v_fmac_dx9_zero_T", _OF_THREE, _zero_wins(fused), "f32", unwritten=_INTO_RESULT),
    **_extremes(("", ""), is_signalling),
    **_extremes(("", "_num"), nowhere),
    **_extremes(("imum", ""), np.isnan),
    **rows("v_floor_T", _OF_ONE, np.floor, _ALL),
    **rows("v_ceil_T", _OF_ONE, np.ceil, _ALL),
    **rows("v_trunc_T", _OF_ONE, np.trunc, _ALL),
    **rows("v_rndne_T", _OF_ONE, np.rint, _ALL),
    **rows("v_fract_T", _OF_ONE, _fraction, _ALL),
    **rows("v_ldexp_T", "T h16 -> T", _scaled, "f16"),
    **rows("v_ldexp_T", "T i32 -> T", _scaled, "f32 f64"),
    **rows("v_frexp_mant_T", _OF_ONE, lambda a: np.frexp(a)[0], _ALL),
    **rows("v_frexp_exp_i16_T", "T -> b16", lambda a: np.frexp(a)[1] * np.isfinite(a), "f16"),
    **rows("v_frexp_exp_i32_T", "T -> b32", lambda a: np.frexp(a)[1] * np.isfinite(a), "f32 f64"),
    **rows("v_trig_preop_f64", "f64 u32 -> f64", _segment_of_two_over_pi),
    **_approximate("v_rcp_T v_s_rcp_T", np.reciprocal, _ALL, _truncated_reciprocal, flushes=True),
    **_approximate("v_rcp_iflag_T", np.reciprocal, "f32", _truncated_reciprocal, flushes=True),
    **_approximate("v_rsq_T v_s_rsq_T", lambda a: 1 / np.sqrt(a), _ALL, flushes=True),
    **_approximate("v_sqrt_T v_s_sqrt_T", np.sqrt, _ALL, flushes=True),
    **_approximate("v_exp_T v_s_exp_T", np.exp2, _NARROW, flushes=True),
    **_approximate("v_log_T v_s_log_T", np.log2, _NARROW, flushes=True),
    # The guides give these no accuracy. The error only marks them as approximate.
    **_approximate("v_sin_T", _sine, _NARROW),
    **_approximate("v_cos_T", _cosine, _NARROW),
}
