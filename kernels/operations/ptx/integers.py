"""Integer arithmetic on whole registers.

Three things are taken from what CUDA C++ needs of these instructions, since the ISA does not spell them out: `abs` and
`neg` wrap at the least integer, division rounds toward zero, and `mul24` ignores the top 8 bits of its factors.
"""

from collections.abc import Iterator

import numpy as np

from lanewise.kernels.operations.arithmetic import Meaning
from lanewise.kernels.operations.ptx.rows import INTEGERS, SIGNED, Theme, block
from lanewise.kernels.operations.ptx.words import high_product, saturated, wide
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import S16, S32, S64, U16, U32, U64, Type
from lanewise.model.arguments import Array

_row = Theme("arithmetic", "Integer Arithmetic Instructions")

_ON_EVERY_TYPE: tuple[tuple[str, int, Meaning], ...] = (
    ("add", 2, np.add),
    ("sub", 2, np.subtract),
    ("mul.lo", 2, np.multiply),
    ("mul.hi", 2, high_product),
    ("mad.lo", 3, lambda a, b, c: a * b + c),
    ("mad.hi", 3, lambda a, b, c: high_product(a, b) + c),
    ("sad", 3, lambda a, b, c: np.maximum(a, b) - np.minimum(a, b) + c),
    ("min", 2, np.minimum),
    ("max", 2, np.maximum),
)


def _widening(type: Type, double: Type) -> Iterator[Operation]:
    yield _row(f"mul.wide.{type}", (type, type), double, lambda a, b: a.astype(double.dtype) * b)
    yield _row(f"mad.wide.{type}", (type, type, double), double, lambda a, b, c: a.astype(double.dtype) * b + c)


def _product24(a: Array, b: Array, half: str) -> Array:
    product = wide(a << 8 >> 8) * (b << 8 >> 8)
    return np.asarray(product >> 16 if half == "hi" else product)


def _of_24_bits(type: Type, half: str) -> Iterator[Operation]:
    yield _row(f"mul24.{half}.{type}", (type,) * 2, type, lambda a, b: _product24(a, b, half))
    yield _row(f"mad24.{half}.{type}", (type,) * 3, type, lambda a, b, c: _product24(a, b, half) + c)


def _saturating() -> Iterator[Operation]:
    yield _row("add.sat.s32", (S32,) * 2, S32, lambda a, b: saturated(wide(a) + b))
    yield _row("sub.sat.s32", (S32,) * 2, S32, lambda a, b: saturated(wide(a) - b))
    yield _row("mad.hi.sat.s32", (S32,) * 3, S32, lambda a, b, c: saturated(wide(high_product(a, b)) + c))
    yield _row("mad24.hi.sat.s32", (S32,) * 3, S32, lambda a, b, c: saturated(_product24(a, b, "hi") + c))
    yield _row("min.relu.s32", (S32,) * 2, S32, lambda a, b: np.maximum(np.minimum(a, b), 0), since=(90, 8.0))
    yield _row("max.relu.s32", (S32,) * 2, S32, lambda a, b: np.maximum(np.maximum(a, b), 0), since=(90, 8.0))


def _dividing(type: Type) -> Iterator[Operation]:
    """1 takes the place of the divisors 0 and -1, with which the result may be unspecified."""
    bits = type.bits
    test = f"add.{type} _t, B, 1; setp.ls.u{bits} _p, _t, 1;" if type.is_signed else f"setp.eq.{type} _p, B, 0;"

    def divisor(b: Array) -> Array:
        return np.where((b == 0) | (b == -1) if type.is_signed else b == 0, type.scalar(1), b)

    def remainder(a: Array, b: Array) -> Array:
        return np.asarray(np.fmod(a, divisor(b)))

    for name, meaning in (("div", lambda a, b: (a - remainder(a, b)) // divisor(b)), ("rem", remainder)):
        lines = (test, f"selp.{type} _t, 1, B, _p;", f"{name}.{type} R, A, _t;")
        yield _row(f"{name}.{type}", (type, type), type, meaning, block(*lines, pred="_p", **{f"b{bits}": "_t"}))


def rows() -> Iterator[Operation]:
    """Those of the group "arithmetic"."""
    for type in INTEGERS:
        yield from (_row(f"{name}.{type}", (type,) * count, type, meaning) for name, count, meaning in _ON_EVERY_TYPE)
        yield from _dividing(type)
    for type in SIGNED:
        yield _row(f"abs.{type}", (type,), type, np.abs)
        yield _row(f"neg.{type}", (type,), type, np.negative)
    for type, double in ((S16, S32), (U16, U32), (S32, S64), (U32, U64)):
        yield from _widening(type, double)
    for type in (S32, U32):
        yield from _of_24_bits(type, "lo")
        yield from _of_24_bits(type, "hi")
    yield from _saturating()
