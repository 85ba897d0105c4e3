"""Floating-point arrays of any width, and results of which a specification allows more than one."""

import numpy as np

from lanewise.model.arguments import Array
from lanewise.oracles.formats import finfo
from lanewise.oracles.rounding import BFLOAT, DOUBLE, HALF, SINGLE

FORMATS = {"float16": HALF, "bfloat16": BFLOAT, "float32": SINGLE, "float64": DOUBLE}  # by the name of a dtype


def is_float(x: Array) -> bool:
    """Also for the types of ml_dtypes, which have no common kind."""
    return "float" in x.dtype.name


def flushed(x: Array) -> Array:
    """As by .ftz: a subnormal becomes the zero of its sign."""
    with np.errstate(invalid="ignore"):
        return np.where(abs(x) < finfo(x.dtype).smallest_normal, np.copysign(np.zeros_like(x), x), x)


def chosen(actual: Array, *allowed: Array) -> Array:
    """What to expect: `actual` where it has the bits of an allowed result, and else the first. All NaNs are equal."""
    word = f"u{actual.itemsize}"
    right = np.zeros(actual.shape, bool)
    for each in allowed:
        right |= actual.view(word) == each.view(word)
        if is_float(actual):
            with np.errstate(invalid="ignore"):
                right |= np.isnan(actual) & np.isnan(each)
    return np.where(right, actual.view(word), allowed[0].view(word)).view(actual.dtype)
