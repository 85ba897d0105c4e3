"""The types of operands, and how values go to and from registers."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lanewise.backends.simulator.faults import Unsupported
from lanewise.backends.simulator.lockstep import Scalar
from lanewise.backends.simulator.syntax import EXEC, SCC, VCC, Operand, Place
from lanewise.backends.simulator.wave import WORD, Wave
from lanewise.model.arguments import Array

Read = Callable[[Wave], Array]
Write = Callable[[Wave, Array, Array], None]  # of values, in the lanes that are marked


class Type(NamedTuple):
    """As in an opcode: b32, u16, i64, f32. A lane mask is m1.

    Two more kinds differ in their constants. h16 is an i16 whose inline floats are f16. p16 and p32 are the bits of
    bf16 or of several narrow floats, for which the guides and LLVM disagree on what an inline constant means.
    """

    kind: str
    bits: int

    @property
    def limits(self) -> tuple[int, int]:
        """Of an integer."""
        return (-(1 << self.bits - 1), (1 << self.bits - 1) - 1) if self.kind == "i" else (0, (1 << self.bits) - 1)


MASK, B32, B64, P32 = Type("m", 1), Type("b", 32), Type("b", 64), Type("p", 32)
_NUMPY_KINDS = {"b": "u", "h": "i"}


def type_named(name: str) -> Type:
    """From a word of a signature."""
    return MASK if name == "mask" else Type(name[0], int(name[1:]))


@cache
def dtype(kind: str, bits: int) -> np.dtype[Any]:
    """NumPy's type for one of ours."""
    return np.dtype(f"{_NUMPY_KINDS.get(kind, kind)}{bits // 8}")


def constant(operand: Operand, type: Type) -> int:
    """Its bits, as an operand of that type. See "ALU Instruction Inputs" in the ISA guides."""
    value, width = operand.value, max(type.bits, 32)
    if type.kind == "p" and operand.place is Place.INLINE and value:
        raise Unsupported("the meaning of an inline constant in that place")
    if isinstance(value, float):  # a 16-bit integer gets the low half of an f32
        width = type.bits if type.kind in "fh" else width
        if (width, round(value, 8)) == (64, 0.15915494):
            return 0x3FC45F306DC9C882  # one unit below the nearest to 1 / (2 pi)
        return int(np.array(value, dtype("f", width)).view(dtype("u", width)))
    if operand.place is Place.LITERAL and width == 64:
        if type.kind == "f":
            return value << 32 if 0 <= value <= WORD else value % 2**64
        value = signed(value, 32) if type.kind == "i" else value & WORD
    return value % (1 << width)


def signed(value: Any, bits: int) -> Any:
    """The low bits of an integer, or of an int64 array, with their sign extended."""
    sign = 1 << bits - 1
    return (value & 2 * sign - 1 ^ sign) - sign


def scalar_reader(operand: Operand, type: Type) -> Callable[[Wave], Scalar]:
    """The bits of a constant, or of one or two scalar registers."""
    first = operand.first
    if operand.place is Place.VECTOR:
        raise Unsupported("a vector register in that place")
    if operand.place is not Place.SCALAR:
        bits = constant(operand, type)
        return lambda wave: bits
    if operand.count == 2:
        return lambda wave: wave.scalar[first] | wave.scalar[first + 1] << 32
    return lambda wave: wave.scalar[first]


def scalar_writer(operand: Operand) -> Callable[[Wave, Scalar], None]:
    """It keeps the bits that fit."""
    first, count = operand.first, operand.count if operand.place is Place.SCALAR else 0

    def write(wave: Wave, value: Scalar) -> None:
        if count == 1:
            wave.scalar[first] = value & WORD
        elif count == 2:
            wave.scalar[first], wave.scalar[first + 1] = value & WORD, value >> 32 & WORD
        else:
            wave.scalar[first : first + count] = [value >> 32 * index & WORD for index in range(count)]
        if EXEC <= first < SCC:
            wave.exec_changed()

    return write


def bits_reader(operand: Operand, type: Type) -> Read:
    """Each lane's whole register as uint32, or its pair as uint64."""
    first, wide = operand.first, type.bits == 64
    if operand.place is Place.VECTOR:
        if wide:
            return lambda wave: wave.vector[first : first + 2].T.copy().view(np.uint64).ravel()
        return lambda wave: wave.vector[first]
    read, word = scalar_reader(operand, type), np.uint64 if wide else np.uint32
    return lambda wave: wave.shape.spread(read(wave), word)


def mask_reader(operand: Operand, lanes: int) -> Read:
    """Each lane's bit."""
    read = scalar_reader(operand, Type("b", lanes))
    return lambda wave: wave.shape.lanes_in(read(wave))


def typed(read: Read, operand: Operand, type: Type) -> Read:
    """From bits to values. Integers of 32 bits or fewer become int64, so that a row can overflow and be clamped."""
    if type.bits == 16:
        shift = 16 * operand.high
        read = then(read, lambda bits: (bits >> shift).astype(np.uint16))
    if operand.absolute or operand.negated:
        if type.kind in "iuh" or type == P32:
            raise Unsupported("neg or abs on that operand")
        sign = 1 << type.bits - 1
        keep, flip = sign - 1 | sign * (not operand.absolute), sign * operand.negated
        read = then(read, lambda bits: bits & keep ^ flip)
    if type.kind in "bp":
        return read
    narrow, source = dtype(*type), read
    if type.kind == "f" or type.bits == 64:
        return lambda wave: source(wave).view(narrow)
    return lambda wave: source(wave).view(narrow).astype(np.int64)


def then(read: Read, change: Callable[[Array], Array]) -> Read:
    """`read`, with one more step."""
    return lambda wave: change(read(wave))


def vector_writer(operand: Operand, bits: int, *, keeps_other_half: bool = True) -> Write:
    """It takes integers, and keeps the bits that fit."""
    first = operand.first
    if operand.place is not Place.VECTOR:
        raise Unsupported("a destination that is no vector register")

    def whole(wave: Wave, values: Array, lanes: Array) -> None:
        np.copyto(wave.vector[first], values, "unsafe", lanes)

    def pair(wave: Wave, values: Array, lanes: Array) -> None:
        np.copyto(
            wave.vector[first : first + 2], values.astype(np.uint64).view(np.uint32).reshape(-1, 2).T, where=lanes
        )

    def half(wave: Wave, values: Array, lanes: Array) -> None:
        halves = wave.vector[first].view(np.uint16)
        np.copyto(halves[operand.high :: 2], values, "unsafe", lanes)
        if not keeps_other_half:
            halves[1 - operand.high :: 2][lanes] = 0

    return {16: half, 32: whole, 64: pair}[bits]


def vcc(lanes: int) -> Operand:
    """The mask that an instruction reads without naming it."""
    return Operand(Place.SCALAR, VCC, lanes // 32)
