"""What a program computes, in NumPy, for all its threads at once."""

from collections.abc import Mapping

import numpy as np

from lanewise.kernels.fuzz.program import MOST_TURNS, THREADS, Block, Operand, Program, Statement, turn_of
from lanewise.kernels.operations import OPERATIONS
from lanewise.kernels.types import Type
from lanewise.model.arguments import Array
from lanewise.oracles.lanes import ABSENT


def interpret(program: Program, inputs: Mapping[str, Array], groups: int) -> list[Array]:
    """The outputs, as integers, with an element for each thread."""
    size = program.size or THREADS
    shape = (groups, THREADS // size, size)
    group, thread = np.divmod(np.arange(groups * THREADS, dtype=np.int32).reshape(shape), np.int32(THREADS))
    values = {"thread": thread, "group": group} | {name: each.reshape(shape) for name, each in inputs.items()}
    with np.errstate(all="ignore"):
        _Threads(values, np.zeros(shape, int)).run(program.body)
    return [_as_integers(values[name], program.types[name]).ravel() for name in program.outputs]


def _as_integers(value: Array, type: Type) -> Array:
    return value if type.is_integer else OPERATIONS[f"to_bits.{type}"].meaning(value)


class _Threads:
    """Those that reach a place. The others compute as well, since no operation can fail, but nothing reads them."""

    def __init__(self, values: dict[str, Array], teams: Array) -> None:
        self._values = values
        self._teams = teams

    def run(self, statements: tuple[Statement, ...]) -> None:
        for statement in statements:
            operation = statement.operation
            operands = list(map(self._read, statement.operands, operation.operands))
            if operation.family == "if":
                result = self._branch(statement, operands[0] < operands[1])
            elif operation.family == "for":
                result = self._loop(statement, operands[0] & MOST_TURNS, operands[1])
            else:
                result = operation.meaning(*[self._teams] * bool(operation.scope), *operands)
            self._values[statement.name] = result

    def _read(self, operand: Operand, type: Type) -> Array:
        if isinstance(operand, str):
            return self._values[operand].astype(type.dtype, copy=False)
        constant = np.array(operand % (1 << 64), np.uint64) if type.is_integer else np.array(operand)
        return np.full(self._teams.shape, constant.astype(type.dtype))

    def _yield(self, block: Block, type: Type, where: Array) -> Array:
        within = _Threads(self._values, np.where(where, self._teams, ABSENT))
        within.run(block.statements)
        return self._read(block.result, type)

    def _branch(self, statement: Statement, taken: Array) -> Array:
        (first, second), type = statement.blocks, statement.operation.result
        return np.where(taken, self._yield(first, type, taken), self._yield(second, type, ~taken))

    def _loop(self, statement: Statement, turns: Array, so_far: Array) -> Array:
        for turn in range(turns.max()):
            self._values |= {statement.name: so_far, turn_of(statement.name): np.full_like(turns, turn)}
            going = turn < turns
            so_far = np.where(going, self._yield(statement.blocks[0], statement.operation.result, going), so_far)
        return so_far
