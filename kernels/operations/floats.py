"""Exactly rounded floating point, and conversions. None shows a NaN's bits, which are unspecified."""

from collections.abc import Iterator

import numpy as np

from lanewise.kernels.operations.arithmetic import Meaning
from lanewise.kernels.operations.record import Operation, spelt
from lanewise.kernels.types import F16, F32, F64, INTEGERS, S32, U16, U32, U64, Type
from lanewise.model.arguments import Array
from lanewise.oracles.fma import fma

WORDS = {F32: U32, F64: U64}


def _bits(a: Array) -> Array:
    """Every NaN gives 1, as in the kernels."""
    return np.where(np.isnan(a), 1, a.view(f"u{a.itemsize}")).astype(f"u{a.itemsize}")


def _arithmetic(type: Type) -> Iterator[Operation]:
    single, word = type is F32, WORDS[type]

    def of(family: str, count: int, meaning: Meaning, spellings: dict[str, str], result: Type = type) -> Operation:
        return Operation(f"f{family}.{type}", (type,) * count, result, meaning, spellings)

    # CUDA fuses its operators, but never these. The other dialects have a pragma.
    for family, symbol, meaning in (("add", "+", np.add), ("sub", "-", np.subtract), ("mul", "*", np.multiply)):
        yield of(family, 2, meaning, spelt(f"A {symbol} B", cuda=f"__{'f' if single else 'd'}{family}_rn(A, B)"))
    yield of("ma", 3, fma, spelt("fma(A, B, C)", cpp=f"fma{'f' * single}(A, B, C)"))
    # In single precision, only CUDA promises to round these two correctly.
    yield of("div", 2, np.divide, spelt(cuda="__fdiv_rn(A, B)") if single else spelt("A / B"))
    yield of("sqrt", 1, np.sqrt, spelt(cuda="__fsqrt_rn(A)") if single else spelt("sqrt(A)"))
    yield of("neg", 1, np.negative, spelt("-A"))
    yield of("abs", 1, np.abs, spelt("fabs(A)", cpp=f"fabs{'f' * single}(A)"))
    for name in ("floor", "ceil", "trunc", "rint"):
        yield of(name, 1, getattr(np, name), spelt(f"{name}(A)", cpp=f"{name}{'f' * single}(A)"))
    # Not fmin and fmax, which may return either zero.
    yield of("min", 2, lambda a, b: np.where(a < b, a, b), spelt("A < B ? A : B"))
    yield of("max", 2, lambda a, b: np.where(a > b, a, b), spelt("A > B ? A : B"))
    yield of("select", 4, lambda a, b, c, d: np.where(a <= b, c, d), spelt("A <= B ? C : D"))
    yield of("lt", 2, lambda a, b: (a < b).astype(np.int32), spelt("A < B"), S32)
    yield of("ne", 2, lambda a, b: (a != b).astype(np.int32), spelt("A != B"), S32)

    to_bits = "__float_as_uint(A)" if single else "__double_as_longlong(A)"
    spellings = spelt(cpp=f"A != A ? 1 : {to_bits}", opencl=f"A != A ? 1 : as_{word.opencl}(A)")
    yield Operation(f"to_bits.{type}", (type,), word, _bits, spellings)
    spellings = spelt(cpp="__uint_as_float(A)" if single else "__longlong_as_double(A)", opencl=f"as_{type.opencl}(A)")
    yield Operation(f"from_bits.{type}", (word,), type, lambda a: a.view(type.dtype), spellings)


def _conversions(type: Type, integer: Type) -> Iterator[Operation]:
    least, beyond = integer.limits[0] or -1, integer.limits[1] + 1  # powers of two, and so exact

    def truncated(a: Array) -> Array:
        return np.where((a > float(least)) & (a < float(beyond)), a, 0).astype(integer.dtype)

    def saturated(a: Array) -> Array:
        low, high = map(integer.scalar, integer.limits)
        nearest = np.rint(a)
        return np.where(nearest <= float(least), low, np.where(nearest >= float(beyond), high, truncated(nearest)))

    f = "f" * (type is F32)
    in_range = spelt(f"A > {least}.0{f} && A < {beyond}.0{f} ? ({integer})A : 0")
    yield Operation(f"to_int.{type}.{integer}", (type,), integer, truncated, in_range)
    yield Operation(
        f"to_int_sat.{type}.{integer}",
        (type,),
        integer,
        saturated,
        spelt(opencl=f"convert_{integer.opencl}_sat_rte(A)"),
    )
    yield Operation(f"to_float.{integer}.{type}", (integer,), type, lambda a: a.astype(type.dtype), spelt("A"))


def _precisions() -> Iterator[Operation]:
    yield Operation("widen.f32", (F32,), F64, lambda a: a.astype(np.float64), spelt("A"))
    yield Operation("narrow.f64", (F64,), F32, lambda a: a.astype(np.float32), spelt("A"))
    spellings = spelt("(float)F16_FROM_BITS(A)")
    yield Operation("widen.f16", (U16,), F32, lambda a: a.view(np.float16).astype(np.float32), spellings, through=F16)
    spellings = spelt(cpp="A != A ? 1 : BITS_OF_F16(__float2half_rn(A))", opencl="A != A ? 1 : BITS_OF_F16((half)A)")
    yield Operation("narrow.f32", (F32,), U16, lambda a: _bits(a.astype(np.float16)), spellings, through=F16)


FLOATING = (
    *(operation for type in WORDS for operation in _arithmetic(type)),
    *(operation for type in WORDS for integer in INTEGERS for operation in _conversions(type, integer)),
    *_precisions(),
)
