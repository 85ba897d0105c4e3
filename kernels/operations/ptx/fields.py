"""Counting, finding, reversing, extracting and inserting bits."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lanewise.kernels.operations.arithmetic import Meaning
from lanewise.kernels.operations.ptx.rows import WORDS, Theme, block
from lanewise.kernels.operations.ptx.words import joined, parts, unsigned, wide
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import S32, U32, U64, Type
from lanewise.model.arguments import Array

_row = Theme("bits", "Integer Arithmetic Instructions")

_BYTES = np.arange(256, dtype=np.uint8)[:, None]
_REVERSED = np.packbits(np.unpackbits(_BYTES, axis=1), bitorder="little")


def _population(a: Array) -> Array:
    x = a.astype(np.uint64)
    x = x - (x >> 1 & 0x5555555555555555)
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333)
    return np.asarray((x + (x >> 4) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56)


def _length(a: Array) -> Array:
    """As `int.bit_length`. Clearing the bit under each set bit keeps the float from rounding up to a power of two."""
    return np.asarray(np.frexp((a & ~(a >> 1)).astype(np.float64))[1])


def _leading_zeros(a: Array) -> Array:
    return 8 * a.itemsize - _length(a)


def _reversed(a: Array) -> Array:
    return joined(_REVERSED.take(parts(a, 8)[..., ::-1]), 8)


def _highest(a: Array) -> Array:
    """The place of the highest bit that is not a sign bit, or -1."""
    return _length(unsigned(np.where(a < 0, ~a, a))) - 1


def _shift_to_top(a: Array) -> Array:
    place = _highest(a)
    return np.where(place < 0, place, 8 * a.itemsize - 1 - place)


def _nth_set(mask: Array, base: Array, offset: Array) -> Array:
    """Counts from `base`, which is included: upward for a positive offset, and downward for a negative one."""
    base, offset = wide(base & 31), wide(offset)
    ahead = wide(np.where(offset < 0, _reversed(mask), mask)) >> np.where(offset < 0, 31 - base, base)
    ahead, wanted = np.where(offset == 0, ahead & 1, ahead), np.maximum(abs(offset), 1)
    so_far = np.unpackbits(parts(ahead.astype(np.uint32), 8), axis=-1, bitorder="little").cumsum(-1, np.int8)
    steps = (so_far >= np.minimum(wanted, 33).astype(np.int8)[..., None]).argmax(-1)
    return np.where(so_far[..., -1] < wanted, -1, base + np.sign(offset) * steps)


def _lowest(a: Array, count: Array) -> Array:
    """Its lowest `count` bits, extended as its type is."""
    width = 8 * a.itemsize
    spare = (width - np.minimum(count, width)).astype(a.dtype)
    return np.asarray(a << spare >> spare)


def _extracted(a: Array, start: Array, length: Array) -> Array:
    return _lowest(a >> (start & 0xFF).astype(a.dtype), length & 0xFF)


def _inserted(a: Array, b: Array, start: Array, length: Array) -> Array:
    start = (start & 0xFF).astype(a.dtype)
    mask = _lowest(a | ~a, length & 0xFF) << start
    return np.asarray(b & ~mask | a << start & mask)


def _amount(mode: str, n: Array) -> Array:
    return np.asarray(np.minimum(n, 32) if mode == "clamp" else n & 31)


def _extended(mode: str, a: Array, b: Array) -> Array:
    return _lowest(a, _amount(mode, b))


def _mask(mode: str, start: Array, length: Array) -> Array:
    return np.asarray((1 << wide(_amount(mode, length))) - 1 << _amount(mode, start))


def _at(meaning: Meaning, start: int, length: int, *values: Array) -> Array:
    return np.asarray(meaning(*values, np.array([start], np.uint32), np.array([length], np.uint32)))


def _on_a_field(instruction: str, values: tuple[Type, ...], meaning: Meaning) -> Iterator[Operation]:
    """The start and the length are restricted to 0..255. One row masks them, and the others fix them at the edges."""
    type, (*letters, start, length) = values[0], list("ABCD"[: len(values) + 2])
    head = f"{instruction} R, {', '.join(letters)}"
    text = block(f"and.b32 _s, {start}, 255;", f"and.b32 _n, {length}, 255;", f"{head}, _s, _n;", b32="_s, _n")
    yield _row(instruction, (*values, U32, U32), type, meaning, text)
    top = type.bits
    for at, size in ((0, 8), (8, 8), (top // 2, top // 2), (top - 1, 1), (top - 4, 8), (1, top), (top, 3), (5, 0)):
        yield _row(
            f"{instruction}.{at}.{size}", values, type, partial(_at, meaning, at, size), f"{head}, {at}, {size};"
        )


def rows() -> Iterator[Operation]:
    """Part of the group "bits"."""
    for type in (U32, U64):
        yield _row(f"popc.b{type.bits}", (type,), U32, _population)
        yield _row(f"clz.b{type.bits}", (type,), U32, _leading_zeros)
        yield _row(f"brev.b{type.bits}", (type,), type, _reversed)
        yield from _on_a_field(f"bfi.b{type.bits}", (type, type), _inserted)
    for type in WORDS:
        yield _row(f"bfind.{type}", (type,), U32, _highest)
        yield _row(f"bfind.shiftamt.{type}", (type,), U32, _shift_to_top)
        yield from _on_a_field(f"bfe.{type}", (type,), _extracted)
    for mode in ("wrap", "clamp"):
        yield _row(f"bmsk.{mode}.b32", (U32, U32), U32, partial(_mask, mode), since=(70, 7.6))
        for type in (S32, U32):
            yield _row(f"szext.{mode}.{type}", (type, U32), type, partial(_extended, mode), since=(70, 7.6))
    # A base above 31 is undefined. The ISA takes the offset's absolute value, which the least integer does not have.
    text = block("and.b32 _t, B, 31;", "max.s32 _n, C, -0x7fffffff;", "fns.b32 R, A, _t, _n;", b32="_t, _n")
    yield _row("fns.b32", (U32, U32, S32), U32, _nth_set, text, since=(0, 6.0))
