"""Bitwise logic and shifts."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lanewise.kernels.operations.ptx.rows import BITS, INTEGERS, Theme, block
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import PRED, U32
from lanewise.model.arguments import Array

_row = Theme("bits", "Logic and Shift Instructions")

BOOLEAN = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
# Constants, single operands, functions of two, the usual functions of three, and others of every shape.
_TRUTH_TABLES = bytes.fromhex(
    "00 ff f0 cc aa 0f 55  c0 fc 3c 30 a0 5a ee 77 c3  80 fe 96 69 e8 17 ca d8 b8 e2 ac 01 7f 40 f8 ea e0 a8 78 6a 1e"
    "28 60 16 81 7e 18 2b d2 9a 4d 35 bd"
)


def _looked_up(table: int, a: Array, b: Array, c: Array) -> Array:
    """Bit 4a + 2b + c of the table, at each place."""
    of_c = (c & 0, ~c, c, c | 0xFFFFFFFF)  # for each pair of the table's bits
    neither, only_b, only_a, both = (of_c[table >> shift & 3] for shift in (0, 2, 4, 6))
    without_a, with_a = neither ^ (neither ^ only_b) & b, only_a ^ (only_a ^ both) & b
    return np.asarray(without_a ^ (without_a ^ with_a) & a)


def _tested(table: int, combiner: str) -> Operation:
    return _row(
        f"lop3.{combiner}.b32.{table:#04x}",
        (U32, U32, U32, PRED),
        PRED,
        lambda a, b, c, d: BOOLEAN[combiner](_looked_up(table, a, b, c) != 0, d),
        block(f"lop3.{combiner}.b32 _t|R, A, B, C, {table:#04x}, D;", b32="_t"),
        since=(70, 8.2),
    )


def _count(a: Array, b: Array) -> Array:
    """Clamped to the width of `a`, and in its type."""
    return np.asarray(np.minimum(b, 8 * a.itemsize).astype(a.dtype))


def _funnel(side: str, mode: str, a: Array, b: Array, c: Array) -> Array:
    count = np.minimum(c, 32) if mode == "clamp" else c & 31
    return np.asarray(b << count | a >> 32 - count if side == "l" else b << 32 - count | a >> count)


def rows() -> Iterator[Operation]:
    """Part of the group "bits"."""
    for name, type in BITS.items():
        yield from (_row(f"{each}.{name}", (type, type), type, meaning) for each, meaning in BOOLEAN.items())
        yield _row(f"not.{name}", (type,), type, np.invert)
        yield _row(f"cnot.{name}", (type,), type, np.logical_not)
        yield _row(f"shl.{name}", (type, U32), type, lambda a, b: a << _count(a, b))
    for name, type in (BITS | {type.name: type for type in INTEGERS}).items():
        yield _row(f"shr.{name}", (type, U32), type, lambda a, b: a >> _count(a, b))
    for side in "lr":
        for mode in ("wrap", "clamp"):
            yield _row(f"shf.{side}.{mode}.b32", (U32,) * 3, U32, partial(_funnel, side, mode))
    for table in _TRUTH_TABLES:
        text = f"lop3.b32 R, A, B, C, {table:#04x};"
        yield _row(f"lop3.b32.{table:#04x}", (U32,) * 3, U32, partial(_looked_up, table), text)
    yield from (_tested(table, combiner) for table in (0x80, 0x3C, 0xCA) for combiner in ("and", "or"))
