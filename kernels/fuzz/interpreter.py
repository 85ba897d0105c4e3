"""What a program computes, in NumPy, for all its threads at once."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lanewise.kernels.fuzz.constructs import ARRAYS, BRANCHES, CALLS, EXITS, LOOPS, TABLES, Construct
from lanewise.kernels.fuzz.program import MOST_TURNS, THREADS, Block, Operand, Program, Statement, turn_of
from lanewise.kernels.fuzz.values import scalar
from lanewise.kernels.operations import OPERATIONS
from lanewise.kernels.types import PRED, Type
from lanewise.model.arguments import Array
from lanewise.oracles.lanes import ABSENT

_Shape = tuple[int, int, int]  # groups, sub-groups and lanes


def interpret(program: Program, inputs: Mapping[str, Array], groups: int) -> list[Array]:
    """The outputs, as integers, with an element for each thread. Parameters have the values that the program says."""
    values = evaluate(program, inputs, groups)
    return [_as_integers(values[name], program.types[name]).ravel() for name in program.outputs]


def evaluate(program: Program, inputs: Mapping[str, Array], groups: int) -> dict[str, Array]:
    """The last value of each name. In a block, it means nothing for the threads that did not get there."""
    size = program.size or THREADS
    shape = (groups, THREADS // size, size)
    values = dict(_built_in(shape))
    with np.errstate(all="ignore"):
        values |= {name: inputs[name].reshape(shape).astype(type.dtype, copy=False) for name, type in program.inputs}
        values |= {name: np.full(shape, scalar(value, type)) for name, type, value in program.parameters}
        _Threads(program, values, shape).run(program.body)
    return values


@lru_cache(maxsize=8)
def _built_in(shape: _Shape) -> dict[str, Array]:
    group, thread = np.divmod(np.arange(shape[0] * THREADS).reshape(shape), THREADS)
    own = 1 << thread % 32
    masks = {"eq": own, "lt": own - 1, "le": 2 * own - 1, "gt": -2 * own, "ge": -own}
    values = {"thread": thread, "group": group, "%laneid": thread % 32, "%ntid.x": THREADS, "%nctaid.x": shape[0]}
    values |= {"%tid.y": 0, "%ntid.y": 1} | {f"%lanemask_{which}": mask for which, mask in masks.items()}
    return {name: np.full(shape, value).astype(np.int32) for name, value in values.items()}


def _as_integers(value: Array, type: Type) -> Array:
    if type is PRED:
        return value.astype(np.uint8)
    return value if type.is_integer else OPERATIONS[f"to_bits.{type}"].meaning(value)


class _Memory(NamedTuple):
    """An array's bytes, with a row for each thread's own part. A table has one row."""

    rows: Array
    parts: int  # how many rows a thread can read


class _Threads:
    """Those that are not `active` compute as well, since no operation can fail, but nothing reads their values."""

    def __init__(self, program: Program, values: dict[str, Array], shape: _Shape) -> None:
        self._program, self._values, self._shape = program, values, shape
        self._active: Array = np.ones(shape, bool)
        self._exited: dict[tuple[str, str], Array] = {}  # by the kind of exit and what it leaves
        self._memories: dict[str, _Memory] = {}

    def run(self, statements: tuple[Statement, ...]) -> None:
        for statement in statements:
            operation = statement.operation
            if isinstance(operation, Construct):
                self._construct(statement, operation.family)
            else:
                teams = [np.where(self._active, 0, ABSENT)] if operation.scope else []
                operands = map(self._read, statement.operands, operation.operands)
                self._values[statement.name] = operation.meaning(*teams, *operands)

    def _construct(self, statement: Statement, family: str) -> None:
        if family in ARRAYS:
            self._declare(statement)
        elif family in BRANCHES:
            self._branch(statement, self._operands(statement))
        elif family in LOOPS:
            self._loop(statement, self._operands(statement))
        elif family in CALLS:
            self._call(statement, self._operands(statement))
        elif family in EXITS:
            self._exit(statement, self._operands(statement))
        else:
            self._access(statement, self._memories[str(statement.operands[0])], self._operands(statement, first=1))

    def _read(self, operand: Operand, type: Type) -> Array:
        if isinstance(operand, str):
            return self._values[operand].astype(type.dtype, copy=False)
        return np.full(self._shape, scalar(operand, type))

    def _operands(self, statement: Statement, first: int = 0) -> list[Array]:
        return list(map(self._read, statement.operands[first:], statement.operation.operands[first:]))

    def _assign(self, statement: Statement, values: Iterable[Array], where: Array) -> None:
        """Gives the statement its results. All `values` are read before any is written."""
        for (name, _), value in zip(statement.results, list(values), strict=True):
            self._values[name] = np.where(where, value, self._values.get(name, value))

    def _yield(self, statement: Statement, block: Block, active: Array) -> Array:
        """Returns the threads that reach the block's end."""
        self._active = active
        self.run(block.statements)
        self._assign(statement, map(self._read, block.results, statement.construct.values), self._active)
        return self._active

    def _rejoined(self, exit: str, statement: Statement, active: Array) -> Array:
        return np.asarray(active | self._exited.pop((exit, statement.name), False))

    def _branch(self, statement: Statement, operands: Sequence[Array]) -> None:
        taken = operands[0] < operands[1] if statement.operation.family == "if" else operands[0]
        entered, (first, second) = self._active, statement.blocks
        self._active = self._yield(statement, first, entered & taken) | self._yield(statement, second, entered & ~taken)

    def _loop(self, statement: Statement, operands: Sequence[Array]) -> None:
        two_entries = statement.operation.family == "irreducible"
        turns, going, finished = (operands[0] & MOST_TURNS) + two_entries, self._active, np.zeros(self._shape, bool)
        self._assign(statement, operands[1 + two_entries :], going)
        for turn in range(MOST_TURNS + 2):
            finished, going = finished | going & (turns == turn), going & (turns > turn)
            if not going.any():
                break
            self._values[turn_of(statement.name)] = np.full_like(turns, turn)
            if two_entries:
                skipping = going & operands[1] & (turn == 0)
                going = skipping | self._yield(statement, statement.blocks[0], going & ~skipping)
            going = self._rejoined("continue", statement, self._yield(statement, statement.blocks[-1], going))
        self._active = self._rejoined("break", statement, finished)

    def _call(self, statement: Statement, operands: Sequence[Array]) -> None:
        self._values.update(zip(dict(statement.bound), operands, strict=True))
        self._active = self._rejoined("return", statement, self._yield(statement, statement.blocks[0], self._active))

    def _exit(self, statement: Statement, operands: Sequence[Array]) -> None:
        target, exit = self._program.targets[statement.name], statement.operation.family
        leaving, self._active = self._active & operands[0], self._active & ~operands[0]
        self._assign(target, operands[1:], leaving)
        self._exited[exit, target.name] = self._rejoined(exit, target, leaving)

    def _declare(self, statement: Statement) -> None:
        array = statement.construct
        if array.family in TABLES:
            rows = np.array([[scalar(each, array.result) for each in statement.operands if not isinstance(each, str)]])
        else:
            rows = np.stack([each.ravel() for each in self._operands(statement)], -1)
        self._memories[statement.name] = _Memory(rows.view(np.uint8), THREADS if array.family == "shared" else 1)

    def _access(self, statement: Statement, memory: _Memory, operands: Sequence[Array]) -> None:
        access, index = statement.construct, operands[0].ravel()
        parts = memory.parts if access.family == "load" else 1
        elements = memory.rows.view(access.result.dtype).reshape(len(memory.rows) // parts, -1, len(access.values))
        rows, index = np.arange(index.size) // parts % len(elements), index % elements.shape[1]
        if access.family == "load":
            for (name, _), loaded in zip(statement.results, elements[rows, index].T, strict=True):
                self._values[name] = loaded.copy().reshape(self._shape)
        else:
            active = self._active.ravel()
            elements[rows[active], index[active]] = np.stack([each.ravel() for each in operands[1:]], -1)[active]
