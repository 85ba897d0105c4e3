"""Conversions to, from and between floating-point types, in each rounding mode."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from lanewise.kernels.operations.ptx.formats import (
    BFLOAT16,
    BFLOAT16X2,
    FLOAT16,
    FLOAT16X2,
    FLOAT32,
    FLOAT64,
    MODES,
    Float,
    rectified,
    unit,
)
from lanewise.kernels.operations.ptx.moves import CHAPTER, register_for
from lanewise.kernels.operations.ptx.rows import ALWAYS, Since, Theme, latest, plain
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import F32, INTEGERS, S32, U32, Type
from lanewise.model.arguments import Array
from lanewise.oracles.rounding import TO_INTEGER, from_integer, rounded

_SCALARS = (FLOAT32, FLOAT64, FLOAT16, BFLOAT16)
_float, _half = Theme("float", CHAPTER), Theme("half", CHAPTER)


def _theme(*floats: Float) -> Theme:
    return _half if any(each.is_half for each in floats) else _float


def _integer(source: Float, target: Type, mode: str, flush: bool, a: Array) -> Array:
    """It saturates. A NaN gives 0, or the top bit alone where either type has 64 bits."""
    x, (least, most) = TO_INTEGER[mode](source.read(a, flush)), target.limits
    too_large, nan = x >= float(most + 1), np.isnan(x)
    number = np.where(too_large | nan, 0, np.maximum(x, float(least))).astype(target.dtype)
    number = np.where(too_large, target.scalar(most), number)
    if source is FLOAT64 or target.bits == 64:
        return np.where(nan, target.scalar(target.wrapped(1 << target.bits - 1)), number)
    return number


def _to_integer(source: Float, target: Type, mode: str, modifiers: str = "") -> Operation:
    return _theme(source)(
        f"cvt.{mode}i{modifiers}.{target}.{source}",
        (source.type,),
        register_for(target),
        partial(_integer, source, target, mode, ".ftz" in modifiers),
        since=source.since,
        registers_only=[0] * source.is_half,
    )


def _from_integer(source: Type, target: Float, mode: str, sat: str = "") -> Operation:
    def meaning(a: Array) -> Array:
        x = from_integer(a.astype(source.dtype, copy=False), target.format, mode)
        return target.write(unit(x) if sat else x)

    name = f"cvt.{mode}{sat}.{target}.{source}"
    return _theme(target)(name, (register_for(source),), target.type, meaning, since=target.since)


def _between(source: Float, target: Float, rounding: str, modifiers: str = "", since: Since = ALWAYS) -> Operation:
    """`rounding` is a mode, a mode and "i" to round to an integer, or empty. A pair is made of two numbers."""
    mode, words = rounding[:2] or "rn", modifiers.split(".")
    # .ftz is only about the side that is .f32.
    flush_source, flush_target = ("ftz" in words and each is FLOAT32 for each in (source, target))
    hides = flush_target and source is FLOAT64 and mode != "rz"

    def meaning(*operands: Array) -> Array:
        x = source.read(np.stack(operands[::-1], -1) if target.is_pair else operands[0], flush_source)
        x = TO_INTEGER[mode](x) if rounding.endswith("i") else rounded(x, target.format, mode)
        x = target.without_underflow(x) if hides else target.flushed(x) if flush_target else x
        if "satfinite" in words:
            x = np.minimum(np.maximum(x, -target.format.largest), target.format.largest)
        return target.write(unit(x) if "sat" in words else rectified(x) if "relu" in words else x)

    hiding = target.hiding_underflow() if hides else target.hiding_sign() if "relu" in words else []
    hiding += [] if "sat" in words else target.hiding_nan()
    name, count = f"cvt{'.' * bool(rounding)}{rounding}{modifiers}.{target}.{source}", 1 + target.is_pair
    return _theme(source, target)(
        name,
        (source.type,) * count,
        target.type,
        meaning,
        target.then(plain(name, count), hiding),
        since=latest([since, source.since, target.since]),
        registers_only=[0] * source.is_half,
    )


def _with_integers() -> Iterator[Operation]:
    for float, integer in product(_SCALARS, INTEGERS):
        if float is BFLOAT16 and integer.bits == 8:
            continue  # ptxas takes none of these, though the ISA lists them
        yield from (_to_integer(float, integer, mode) for mode in MODES)
        exact = integer.bits <= float.format.precision
        yield from (_from_integer(integer, float, mode) for mode in (("rn", "rm") if exact else MODES))
    # Flushing shows only where a subnormal would round away from zero.
    yield from (_to_integer(FLOAT32, type, mode, ".ftz") for type in INTEGERS for mode in ("rm", "rp"))
    for float, type in product((FLOAT32, FLOAT64, FLOAT16), (S32, U32)):
        yield _to_integer(float, type, "rz", ".sat")
        yield _from_integer(type, float, "rn", ".sat")


def _between_scalars(source: Float, target: Float) -> Iterator[Operation]:
    if source is target:
        roundings = ["", *(f"{mode}i" for mode in MODES)]
    else:
        roundings = [""] if target.type.bits > source.type.bits else list(MODES)
    flushes = ("", ".ftz") if F32 in (source.type, target.type) else ("",)
    clamps = ("",) if BFLOAT16 in (source, target) else ("", ".sat")
    yield from (_between(source, target, each, ftz + sat) for each, ftz, sat in product(roundings, flushes, clamps))


def rows() -> Iterator[Operation]:
    """The conversions of the groups "float" and "half"."""
    yield from _with_integers()
    for source, target in product(_SCALARS, repeat=2):
        yield from _between_scalars(source, target)
    for target, mode in product((FLOAT16, BFLOAT16, FLOAT16X2, BFLOAT16X2), ("rn", "rz")):
        for modifiers in ("", ".relu", ".satfinite", ".relu.satfinite")[not target.is_pair :]:
            yield _between(FLOAT32, target, mode, modifiers, (80, 8.1 if ".satfinite" in modifiers else 7.0))
