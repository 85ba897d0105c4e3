"""Conversions between number formats, as the PTX ISA defines `cvt` and `cvt.pack`.

`modifiers` are the instruction's own words, such as "rzi", "ftz" and "satfinite".
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lanewise.model.arguments import Array
from lanewise.oracles.floats import FORMATS, flushed, is_float
from lanewise.oracles.formats import finfo
from lanewise.oracles.rounding import TO_INTEGER, Format, from_integer, rounded

TENSOR_FLOAT = Format(11, 127)  # tf32, which is held as a float32


def converted(
    x: Array, target: DTypeLike, modifiers: Collection[str], format: Format | None = None
) -> tuple[Array, ...]:
    """Each result that the ISA allows. `format` is for a target with less precision than the dtype that holds it."""
    with np.errstate(all="ignore"):
        x = flushed(x) if "ftz" in modifiers and x.dtype == np.float32 else x
        if np.dtype(target).kind not in "iu":
            return _to_float(x, target, modifiers, format or FORMATS.get(np.dtype(target).name))
        if is_float(x):
            return (_to_integer(x, np.dtype(target), _mode(modifiers)),)
        return ((_clamped(x, np.dtype(target)) if "sat" in modifiers else x).astype(target),)


def packed(high: Array, low: Array, rest: Array, bits: int, signed: bool) -> Array:
    """Two int32, each saturated to `bits`, under as many of the low bits of `rest` as still fit in a word."""
    least = -(1 << bits - 1) if signed else 0
    word = rest.astype(np.int64)
    for each in (high, low):
        word = word << bits | np.clip(each.astype(np.int64), least, least + (1 << bits) - 1) & (1 << bits) - 1
    return word.astype(np.uint32)


def _mode(modifiers: Collection[str]) -> str:
    return next((word[:2] for word in modifiers if word[:2] in TO_INTEGER), "rn")


def _clamped(n: Array, dtype: np.dtype[Any]) -> Array:
    own, limits = np.iinfo(n.dtype), np.iinfo(dtype)
    return np.asarray(np.clip(n, max(own.min, limits.min), min(own.max, limits.max)))


def _to_integer(x: Array, dtype: np.dtype[Any], mode: str) -> Array:
    """It always saturates. A NaN gives 0, or the top bit alone where either type has 64 bits."""
    limits, whole = np.iinfo(dtype), TO_INTEGER[mode](x.astype(np.float64))
    too_large, nan = whole >= float(limits.max + 1), np.isnan(whole)
    result: Array = np.where(too_large | nan, 0, np.maximum(whole, float(limits.min))).astype(dtype)
    result[too_large] = limits.max
    if 8 in (x.itemsize, dtype.itemsize):
        result[nan] = limits.min or 1 << limits.bits - 1
    return result


def _to_float(x: Array, target: DTypeLike, modifiers: Collection[str], format: Format | None) -> tuple[Array, ...]:
    exact = x.astype(np.float64)
    if format is None:  # fp8, which is only ever rounded to nearest and saturated
        largest = float(finfo(target).max)
        result = np.clip(exact, -largest, largest).astype(np.float32).astype(target).astype(np.float64)
    else:
        result = _rounded(x, format, modifiers)
        result = np.clip(result, -format.largest, format.largest) if "satfinite" in modifiers else result
    other = result
    if "ftz" in modifiers and np.dtype(target) == np.float32:
        # The ISA does not say whether a number that rounds up to the least normal one is flushed.
        least = np.finfo(np.float32).smallest_normal
        result, other = (np.where(abs(each) < least, np.copysign(0, result), result) for each in (result, exact))
    if "sat" in modifiers or "relu" in modifiers:
        # Nor whether -0 is below 0.
        result, other = np.where(result <= 0, 0, result), np.where(other < 0, 0, other)
    if "sat" in modifiers:
        result, other = (np.where(np.isnan(each), 0, np.minimum(each, 1)) for each in (result, other))
    return result.astype(target), other.astype(target)


def _rounded(x: Array, format: Format, modifiers: Collection[str]) -> Array:
    mode = _mode(modifiers)
    if not is_float(x):
        return from_integer(x, format, mode)
    x = x.astype(np.float64)
    if f"{mode}i" in modifiers:
        return np.asarray(TO_INTEGER[mode](x))
    if "rna" in modifiers:  # one step of a float64 breaks a tie between float32, and changes nothing else
        x = np.nextafter(x, np.copysign(np.inf, x))
    return rounded(x, format, mode)
