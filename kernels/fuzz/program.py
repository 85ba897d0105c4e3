"""A program: statements that every thread runs on its own inputs. A well-formed one has no undefined behaviour.

An integer of any type can be any integer operand, and is converted as in C.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lanewise.kernels.operations import Operation, Scope
from lanewise.kernels.operations.record import spelt
from lanewise.kernels.types import F32, F64, INTEGERS, S32, U32, Type
from lanewise.model.kernel import C_DIALECTS

TYPES = {type.name: type for type in (*INTEGERS, F32, F64)}
PLACES = ("thread", "group")  # s32 values that every program has
GROUPS, THREADS = 2, 128
MOST_TURNS = 7  # of a loop; a mask

Operand = str | int | float  # a value's name, or a constant

# `if` yields its first block where A < B, and else its second. `for` starts from B, and yields its block A & 7 times;
# there its own name is the value so far, and `turn_of` it counts from 0.
BRANCHES = {type: Operation(f"if.{type}", (S32, S32), type, np.less, spelt("")) for type in TYPES.values()}
LOOPS = {type: Operation(f"for.{type}", (U32, type), type, np.less, spelt("")) for type in TYPES.values()}
BLOCKS = {"if": 2, "for": 1}


def turn_of(loop: str) -> str:
    return f"{loop}_turn"


@dataclass(frozen=True)
class Block:
    statements: tuple["Statement", ...]
    result: Operand


@dataclass(frozen=True)
class Statement:
    name: str
    operation: Operation
    operands: tuple[Operand, ...]
    blocks: tuple[Block, ...] = ()

    def scope_within(self, outer: Scope) -> Scope:
        if self.operation.family == "if":
            return min(outer, Scope.MASK)
        return Scope.THREAD if isinstance(self.operands[0], str) else outer

    @property
    def uses(self) -> Iterator[tuple[Operand, Type]]:
        """Each operand, and each block's result, with the type that it is converted to."""
        yield from zip(self.operands, self.operation.operands, strict=True)
        yield from ((block.result, self.operation.result) for block in self.blocks)

    @property
    def needs_mask(self) -> bool:
        return any(each.operation.scope for each in walk((self,)))


def walk(statements: tuple[Statement, ...]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        for block in statement.blocks:
            yield from walk(block.statements)


@dataclass(frozen=True)
class Program:
    inputs: tuple[tuple[str, Type], ...]
    body: tuple[Statement, ...]
    outputs: tuple[str, ...]
    size: int | None = None  # of its sub-groups, where that is fixed

    @cached_property
    def statements(self) -> tuple[Statement, ...]:
        """At any depth."""
        return tuple(walk(self.body))

    @cached_property
    def types(self) -> dict[str, Type]:
        """Of every value."""
        turns = {turn_of(each.name): U32 for each in self.statements if each.operation.family == "for"}
        results = {each.name: each.operation.result for each in self.statements}
        return dict.fromkeys(PLACES, S32) | dict(self.inputs) | turns | results

    @property
    def dialects(self) -> tuple[str, ...]:
        """Those that can spell it."""
        return tuple(name for name in C_DIALECTS if all(name in each.operation.spellings for each in self.statements))


def converts(source: Type, target: Type) -> bool:
    return source is target or (source.is_integer and target.is_integer)


def faults(program: Program) -> Iterator[str]:
    """Why a program is not well formed."""
    names = [*PLACES, *(name for name, _ in program.inputs), *(each.name for each in program.statements)]
    yield from (f"{name} is defined twice" for name in set(names) if names.count(name) > 1)
    yield from _faults_in(program, program.body, {*PLACES, *dict(program.inputs)}, Scope.GROUP)
    results = {each.name for each in program.body}
    yield from (f"the output {name} is not an outermost statement's" for name in program.outputs if name not in results)
    if not program.outputs:
        yield "there is no output"


def _faults_in(program: Program, statements: tuple[Statement, ...], known: set[str], scope: Scope) -> Iterator[str]:
    for statement in statements:
        name, operation = statement.name, statement.operation
        if len(statement.operands) != len(operation.operands):
            yield f"{name}: {operation} takes {len(operation.operands)} operands"
            return
        if operation.scope > scope:
            yield f"{name}: not every thread that {operation} needs is sure to reach it"
        if operation.scope and (not program.size or (operation.atom and operation.atom.lanes != program.size)):
            yield f"{name}: {operation} needs a fitting sub-group size"
        for operand, type in zip(statement.operands, operation.operands, strict=True):
            yield from _misuse(program, known, operand, type)
        for block in statement.blocks:
            within = known | ({name, turn_of(name)} if operation.family == "for" else set())
            yield from _faults_in(program, block.statements, within, statement.scope_within(scope))
            yield from _misuse(program, within, block.result, operation.result)
        known.add(name)


def _misuse(program: Program, known: set[str], operand: Operand, type: Type) -> Iterator[str]:
    if not isinstance(operand, str):
        if isinstance(operand, int) != type.is_integer:
            yield f"the constant {operand} is no {type}"
    elif operand not in known:
        yield f"{operand} is not defined where it is used"
    elif not converts(program.types[operand], type):
        yield f"{operand} is a {program.types[operand]}, and cannot stand for a {type}"
