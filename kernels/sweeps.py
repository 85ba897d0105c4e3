"""The kernels that try one operation, and inputs that exhaust it."""

import itertools

import numpy as np

from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.program import THREADS, Operand, Program, Statement
from lanewise.kernels.fuzz.values import edges, values
from lanewise.kernels.operations import OPERATIONS, Operation
from lanewise.kernels.operations.packed import PARTS
from lanewise.kernels.types import U8, Type
from lanewise.model.arguments import Array

# What follows the operation. Each has a constant to put in the place of its last operand.
_SEQUELS: tuple[tuple[str, tuple[int, ...], int], ...] = (
    ("cast.u8", (), 0x01020305),
    ("cast.s8", (), -1),
    ("cast.u16", (), 0x00030005),
    ("cast.s16", (), 0x7FFF8000),
    ("cast.u64", (), 16),
    ("cast.s64", (), -0x7F80_7F81),
    ("and.u32", (0xFF00,), 0x80808080),
    ("and.u32", (0xFFFF,), 0xFF),
    ("and.u32", (0xFFFF0000,), 0x10001),
    ("shr.s32", (16,), 7),
)


def alone(op: Operation, level: str) -> ProgramKernel:
    inputs = tuple(zip("abcd", op.operands, strict=False))
    body = (Statement("result", op, tuple(name for name, _ in inputs)),)
    return ProgramKernel(Program(inputs, body, ("result",)), cost=1).at(level)


def followed(op: Operation, last: str, level: str = "default") -> ProgramKernel:
    """The operation once for each sequel, on inputs of its own, so that the bits which a sequel drops are dead."""
    inputs: list[tuple[str, Type]] = []
    body: list[Statement] = []
    for number, (sequel, rest, constant) in enumerate(_SEQUELS):
        loaded = [(f"{letter}{number}", type) for letter, type in zip("abcd", op.operands, strict=False)]
        operands: list[Operand] = [name for name, _ in loaded]
        if last == "constant":
            operands[-1] = constant if loaded.pop()[1].is_integer else float(constant)
        inputs += loaded
        body.append(Statement(f"whole{number}", op, tuple(operands)))
        body.append(Statement(f"part{number}", OPERATIONS[sequel], (f"whole{number}", *rest)))
    program = Program(tuple(inputs), tuple(body), tuple(each.name for each in body[1::2]))
    return ProgramKernel(program, cost=4).at(level)


def exhausting_each(rng: np.random.Generator, op: Operation, last: str) -> dict[str, Array]:
    """For `followed`: every sequel gets the same inputs, which exhaust the operation."""
    columns = list(exhausting(rng, op).items())[: -1 if last == "constant" else None]
    return {f"{letter}{number}": column for number in range(len(_SEQUELS)) for letter, column in columns}


def exhausting(rng: np.random.Generator, op: Operation) -> dict[str, Array]:
    """In the first two operands, every pair of edge values; and in each part, every pair of bytes or every half."""
    pairs = list(zip(*itertools.product(*map(edges, op.operands[:2])), strict=True))
    part = U8 if op.family.startswith("dp") else PARTS.get(op.name.partition(".")[2], op.operands[0])
    count = len(pairs[0]) + (1 << 16 if part.bits <= 16 else 1 << 11)
    count += -count % THREADS
    columns = [values(str(rng.integers(1 << 62)), "", type, count) for type in op.operands]
    for column, paired in zip(columns, pairs, strict=False):
        column[-len(paired) :] = paired
    if part.bits <= 16:
        parts = [column[: 1 << 16, None].view(f"u{part.bits // 8}") for column in columns]
        for place in range(parts[0].shape[1]):
            every = rng.permutation(1 << 16)
            for shift, operand in zip((0, 8), parts, strict=False):
                operand[:, place] = every >> shift if part.bits == 8 else rng.permutation(every)
    return dict(zip("abcd", columns, strict=False))
