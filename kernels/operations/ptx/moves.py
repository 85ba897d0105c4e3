"""Moving, packing and unpacking registers, permuting bytes, and conversions between integers."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from lanewise.kernels import types
from lanewise.kernels.operations.ptx.rows import MOVABLE, UNSIGNED, Theme, block
from lanewise.kernels.operations.ptx.words import clamped, joined, limits, parts, wide
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import PRED, S16, S32, S64, U32, U64, Type
from lanewise.model.arguments import Array

CHAPTER = "Data Movement and Conversion Instructions"
_row, _bits, _predicate = Theme("convert", CHAPTER), Theme("bits", CHAPTER), Theme("predicate", CHAPTER)

# What each mode of `prmt` does for the four values of C's lowest bits, as selectors of the generic form.
_PERMUTATIONS = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}
_NIBBLES = np.arange(0, 16, 4, dtype=np.uint64)


def register_for(type: Type, bits: int = 16) -> Type:
    """The type of the same sign that has at least `bits` bits."""
    return ({16: S16, 32: S32, 64: S64} if type.is_signed else UNSIGNED)[max(type.bits, bits)]


def _permuted(a: Array, b: Array, c: Array) -> Array:
    selectors = c[..., None] >> _NIBBLES
    chosen = ((b.astype(np.uint64) << 32 | a)[..., None] >> (selectors & 7) * 8).astype(np.int8)
    return joined(np.where(selectors & 8, chosen >> 7, chosen), 8)


def _permuted_by(selectors: Array, a: Array, b: Array, c: Array) -> Array:
    return _permuted(a, b, selectors.take(c & 3))


def _packed(*pieces: Array) -> Array:
    return joined(np.stack(np.broadcast_arrays(*pieces), -1), 8 * pieces[0].itemsize)


def _piece(bits: int, at: int, a: Array) -> Array:
    return parts(a, bits)[..., at].copy()


def _packing(whole: Type, bits: int) -> Iterator[Operation]:
    count, mov, piece = whole.bits // bits, f"mov.b{whole.bits}", UNSIGNED[bits]
    text = f"{mov} R, {{{', '.join('ABCD'[:count])}}};"
    yield _row(f"{mov}.pack{count}", (piece,) * count, whole, _packed, text)
    for at in range(count):
        text = f"{mov} {{{', '.join('R' if each == at else '_' for each in range(count))}}}, A;"
        yield _row(f"{mov}.unpack{count}.{at}", (whole,), piece, partial(_piece, bits, at), text, registers_only=[0])


def _through_bytes() -> Iterator[Operation]:
    """No value of a program has 8 bits, so such registers live inside one row."""
    bytes_ = "_b0, _b1, _b2, _b3"
    for at, kind in product(range(4), "us"):
        text = block(f"mov.b32 {{{bytes_}}}, A;", f"cvt.{kind}32.{kind}8 R, _b{at};", b8=bytes_)
        meaning = partial(_byte, at, kind == "s")
        yield _row(f"mov.b32.unpack4.{at}.{kind}8", (U32,), U32, meaning, text, registers_only=[0])
    lines = [f"cvt.u8.u32 _b{at}, {letter};" for at, letter in enumerate("ABCD")]
    text = block(*lines, f"mov.b32 R, {{{bytes_}}};", b8=bytes_)
    yield _row("mov.b32.pack4", (U32,) * 4, U32, lambda *each: _packed(*(a.astype(np.uint8) for a in each)), text)


def _byte(at: int, signed: bool, a: Array) -> Array:
    return parts(a, 8, signed)[..., at]


def _converted(source: Type, target: Type, saturating: bool, a: Array) -> Array:
    a = a.astype(source.dtype, copy=False)
    if saturating:
        (least, most), (lowest, highest) = source.limits, target.limits
        a = clamped(a, max(least, lowest), min(most, highest))
    return a.astype(target.dtype)


def _between_integers(source: Type, target: Type) -> Iterator[Operation]:
    """A register may be wider than its type: the source is cut, and the result is extended as its type is."""
    can_saturate = source.limits[0] < target.limits[0] or source.limits[1] > target.limits[1]
    for modifier in ("", ".sat")[: 1 + can_saturate]:
        instruction, meaning = f"cvt{modifier}.{target}.{source}", partial(_converted, source, target, bool(modifier))
        yield _row(instruction, (register_for(source),), register_for(target), meaning)
        if min(source.bits, target.bits) < 32:
            operand, result = register_for(source, 32), register_for(target, 32)
            yield _row(f"{instruction}.in32", (operand,), result, meaning, f"{instruction} R, A;")
        elif source.bits == target.bits == 32:
            operand, result = register_for(source, 64), register_for(target, 64)
            yield _row(f"{instruction}.in64", (operand,), result, meaning, f"{instruction} R, A;")


def _saturated_pair(bits: int, signed: bool, a: Array, b: Array, c: Array | int = 0) -> Array:
    high, low = (wide(clamped(each, *limits(bits, signed))) & (1 << bits) - 1 for each in (a, b))
    return np.asarray(c << 2 * bits | high << bits | low)


def _saturating_packs() -> Iterator[Operation]:
    for kind, bits in product("us", (2, 4, 8, 16)):
        name, operands = f"cvt.pack.sat.{kind}{bits}.s32", (S32, S32)
        yield _row(
            name if bits == 16 else f"{name}.b32",
            operands if bits == 16 else (*operands, U32),
            U32,
            partial(_saturated_pair, bits, kind == "s"),
            since=(72 if bits >= 8 else 75, 6.5),
            section="cvt.pack",
        )


def rows() -> Iterator[Operation]:
    """Those of the group "convert" that need no floating point, and `prmt`."""
    yield from (_row(f"mov.{name}", (type,), type, np.asarray) for name, type in MOVABLE.items())
    yield _predicate("mov.pred", (PRED,), PRED, np.asarray)
    for whole, bits in ((U32, 16), (U64, 32), (U64, 16)):
        yield from _packing(whole, bits)
    yield from _through_bytes()
    yield _bits("prmt.b32", (U32,) * 3, U32, _permuted)
    for mode, selectors in _PERMUTATIONS.items():
        yield _bits(f"prmt.b32.{mode}", (U32,) * 3, U32, partial(_permuted_by, np.array(selectors, np.uint32)))
    for source, target in product(types.INTEGERS, repeat=2):
        if source is not target or source.bits < 64:
            yield from _between_integers(source, target)
    yield from _saturating_packs()
