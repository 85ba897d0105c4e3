"""PTX's approximate functions, each with the error that its section of the PTX ISA allows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lanewise.model.arguments import Array
from lanewise.oracles.floats import FORMATS, flushed
from lanewise.oracles.rounding import SINGLE, Format, rounded

FUNCTIONS: dict[str, Callable[..., Array]] = {
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sin": np.sin,
    "cos": np.cos,
    "lg2": np.log2,
    "ex2": np.exp2,
    "tanh": np.tanh,
    "div": np.divide,
}
# From the true value and the last operand: the centre of what is allowed, and its radius. NaN is for no promise.
Error = Callable[[Array, Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Estimate:
    """What an approximate instruction may give."""

    value: Array
    bound: Array
    judged: Array  # where the ISA promises anything
    special: Array  # where an operand is 0, infinite or NaN, so that `value` is exact, with its sign


def ulps(count: int) -> Error:
    """From the correctly rounded float32."""

    def error(value: Array, x: Array) -> tuple[Array, Array]:
        nearest = np.where(abs(value) > SINGLE.largest, value, rounded(value, SINGLE, "rn"))
        exponent = np.frexp(np.maximum(abs(nearest), SINGLE.smallest_normal))[1]
        return nearest, np.ldexp(float(count), exponent - SINGLE.precision)

    return error


def relative(exponent: float) -> Error:
    """Of 2 to this power."""
    return lambda value, x: (value, abs(value) * 2.0**exponent)


def absolute(exponent: float) -> Error:
    """Of 2 to this power."""
    return lambda value, x: (value, np.full(value.shape, 2.0**exponent))


def of_angle(exponent: float) -> Error:
    """Absolute, of 2 to this power within one turn. It is greater up to fifty turns, and then unbounded."""

    def error(value: Array, x: Array) -> tuple[Array, Array]:
        return value, np.select([abs(x) <= 2 * np.pi, abs(x) <= 100 * np.pi], [2**exponent, 2**-14.7], np.nan)

    return error


def of_logarithm(value: Array, x: Array) -> tuple[Array, Array]:
    """Absolute between 1/2 and 2, and else relative."""
    return value, 2.0**-22 * np.maximum(abs(value), 1)


def of_fast_division(value: Array, divisor: Array) -> tuple[Array, Array]:
    """The reciprocal of a huge divisor counts as 0, and nothing is said of a subnormal one."""
    value, bound = ulps(2)(value, divisor)
    huge = (abs(divisor) > 2.0**126) & np.isfinite(divisor)
    subnormal = abs(divisor) < SINGLE.smallest_normal
    return np.where(huge, value * 0, value), np.select([huge, subnormal], [0, np.nan], bound)


def estimate(function: str, error: Error, flush: bool, *operands: Array) -> Estimate:
    """With `flush`, subnormal operands and results are zeros."""
    format = FORMATS[operands[0].dtype.name]
    with np.errstate(all="ignore"):
        xs = [(flushed(each) if flush else each).astype(np.float64) for each in operands]
        value, bound = error(FUNCTIONS[function](*xs), xs[-1])
        special = np.any([(x == 0) | ~np.isfinite(x) for x in xs], axis=0)
        tiny_negative = (xs[0] < 0) & (xs[0] > -format.smallest_normal)  # the tables give NaN only for normal ones
        judged = np.where(np.isnan(value), ~tiny_negative, np.isinf(value) | ~np.isnan(bound))
        if len(xs) > 1:  # division has no table of special values, so its error alone counts
            judged, special = judged & ~(np.isnan(bound) & (xs[-1] != 0)), np.zeros_like(special)
        bound = np.where(special | ~np.isfinite(bound), 0, bound)
        value, bound, sure = _at_the_ends(value, bound, format, flush)
    return Estimate(value, bound, (judged & sure) | special, special)


def _at_the_ends(value: Array, bound: Array, format: Format, flush: bool) -> tuple[Array, Array, Array]:
    """Where the format runs out. A result that may or may not overflow, or be flushed, is not judged."""
    least, most = abs(value) - bound, abs(value) + bound
    overflows = least >= 2.0 ** (format.most_exponent + 1)
    unsure = (most > format.largest) & ~overflows
    value = np.where(overflows, value * np.inf, value)
    if flush:
        vanishes = most < format.smallest_normal
        unsure |= (least < format.smallest_normal) & ~vanishes & (bound < format.smallest_normal)
        return np.where(vanishes, value * 0, value), np.where(vanishes, 0, bound), ~unsure
    # No relative error can hold among the subnormals, so both neighbours of the true value are allowed.
    spacing = np.ldexp(format.smallest_normal, 1 - format.precision)
    return value, np.where((bound > 0) | (value != 0), np.maximum(bound, spacing), 0), ~unsure
