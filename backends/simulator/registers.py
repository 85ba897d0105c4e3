"""Sets of registers, as the bits of an integer. A vector register has a bit for each half."""

from lanewise.backends.simulator.syntax import ACCUMULATORS, SCC, Operand, Place

VECTOR_REGISTERS = 2 * ACCUMULATORS
_FIRST_VECTOR = SCC + 1


def vector_range(first: int, count: int) -> int:
    """`count` whole vector registers."""
    return (1 << 2 * count) - 1 << _FIRST_VECTOR + 2 * first


ALL_VECTOR = vector_range(0, VECTOR_REGISTERS)


def vector_count(registers: int) -> int:
    """How many vector registers there are, up to the last in the set."""
    return ((registers & ALL_VECTOR).bit_length() - _FIRST_VECTOR) // 2


def of(*operands: Operand) -> int:
    """All that the operands name."""
    found = 0
    for each in operands:
        if each.place is Place.VECTOR:
            found |= vector_range(each.first, each.count)
        elif each.place is Place.SCALAR:
            found |= (1 << each.count) - 1 << each.first
    return found


def half_of(operand: Operand) -> int:
    """All that a 16-bit operand names."""
    return 1 << _FIRST_VECTOR + 2 * operand.first + operand.high if operand.place is Place.VECTOR else of(operand)


def name(registers: int) -> str:
    """Of the first in the set."""
    bit = (registers & -registers).bit_length() - 1
    if bit < _FIRST_VECTOR:
        return f"s{bit}"
    file, number = divmod((bit - _FIRST_VECTOR) // 2, ACCUMULATORS)
    return f"{'va'[file]}{number}"
