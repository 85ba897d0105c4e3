"""Random programs. Each draws on only a few kinds of operation, so that like ones meet and a compiler fuses them."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from lanewise.kernels.fuzz.program import (
    BLOCKS,
    BRANCHES,
    LOOPS,
    PLACES,
    Block,
    Operand,
    Program,
    Statement,
    converts,
    turn_of,
    walk,
)
from lanewise.kernels.fuzz.values import edges
from lanewise.kernels.operations import COLLECTIVE, FLOATING, INTEGER, PACKED, Operation, Scope
from lanewise.kernels.types import INTEGERS, S32, U32, Type

STATEMENTS = 10
_EVERYDAY = frozenset("cast add sub mul neg abs min max not and or xor shl shr select".split())  # noqa: SIM905
_TYPES = (*INTEGERS, *[S32] * 6, *[U32] * 4)

Item = TypeVar("Item")
Family = tuple[Operation, ...]


@dataclass(frozen=True)
class Flavour:
    dialect: str
    size: int

    def __str__(self) -> str:
        return f"{self.dialect}{self.size}"


def generate(flavour: Flavour, seed: str, statements: int = STATEMENTS) -> Program:
    """The same on every machine, so that a pack built on one serves another."""
    return _Writer(flavour, seed).program(statements)


@cache
def _pools(flavour: Flavour) -> dict[str, list[Family]]:
    def families(operations: Sequence[Operation]) -> list[Family]:
        by_name = defaultdict(list)
        for each in operations:
            if flavour.dialect in each.spellings and (not each.atom or each.atom.lanes == flavour.size):
                by_name[each.family].append(each)
        return list(map(tuple, by_name.values()))

    return {
        "everyday": families([each for each in INTEGER if each.family in _EVERYDAY]),
        "integer": families([each for each in INTEGER if each.family not in _EVERYDAY]),
        "packed": families(PACKED),
        "floating": families(FLOATING),
        "collective": families(COLLECTIVE),
        "control": [tuple(BRANCHES.values()), tuple(LOOPS.values())],
    }


# How likely a program is to draw on each pool, and then how many families it takes at most.
_SHARES = {
    "everyday": (0.95, 4),
    "integer": (0.5, 2),
    "packed": (0.4, 3),
    "floating": (0.2, 5),
    "collective": (0.35, 2),
    "control": (0.25, 2),
}


class _Writer:
    def __init__(self, flavour: Flavour, seed: str) -> None:
        self._flavour = flavour
        self._random = random.Random(seed).random  # the one method whose results Python promises to keep
        self._inputs: dict[str, Type] = {}
        self._unused: list[str] = []
        self._names = 0
        favoured = {self._pick(_TYPES) for _ in range(self._pick((1, 1, 2, 3)))}
        self._constants = self._pick((0, 0.1, 0.2, 0.4))
        self._families: list[Family] = []
        for name, pool in _pools(flavour).items():
            share, most = _SHARES[name]
            for _ in range(self._pick(range(1, most + 1)) if self._chance(share) else 0):
                family = self._pick(pool)
                fitting = tuple(each for each in family if favoured & {each.result, each.operands[0]})
                self._families.append(fitting if fitting and name not in ("packed", "floating") else family)
        self._families.append(tuple(each for each in INTEGER if each.family == "cast"))

    def program(self, statements: int) -> Program:
        body = self._statements(statements, {}, Scope.GROUP)
        # Were every value stored, none could be fused away.
        outputs = tuple(each.name for each in body if each.name in self._unused or self._chance(0.05))
        return Program(tuple(self._inputs.items()), body, outputs, self._flavour.size)

    def _statements(self, count: int, known: dict[str, Type], scope: Scope) -> tuple[Statement, ...]:
        statements = []
        while count > 0:
            operation = self._pick(self._pick(self._families))
            if operation.scope <= scope and (count > 1 or operation.family not in BLOCKS):
                statements.append(self._statement(operation, count - 1, known, scope))
                count -= len(list(walk(tuple(statements[-1:]))))
        return tuple(statements)

    def _statement(self, operation: Operation, room: int, known: dict[str, Type], scope: Scope) -> Statement:
        operands: list[Operand] = []
        for type in operation.operands:
            operands.append(self._operand(type, known, may_be_constant=bool(operands), avoided=operands))
        if operation.family == "for" and self._chance(0.5):
            operands[0] = self._pick(range(1, 6))
        elif len(operands) > 1 and operation.operands[0] is operation.operands[1] and self._chance(0.3):
            operands[:2] = operands[1::-1]
        self._unused = [name for name in self._unused if name not in operands]
        bare = Statement(self._name("v"), operation, tuple(operands))
        blocks: list[Block] = []
        for _ in range(BLOCKS.get(operation.family, 0)):
            within = dict(known)
            if operation.family == "for":
                within |= {turn_of(bare.name): U32, bare.name: operation.result}
            count = self._pick(range(not blocks, min(room, 3) + 1))
            room -= count
            blocks.append(self._block(count, operation.result, within, bare.scope_within(scope)))
        known[bare.name] = operation.result
        self._unused.append(bare.name)
        return Statement(bare.name, operation, bare.operands, tuple(blocks))

    def _block(self, count: int, type: Type, known: dict[str, Type], scope: Scope) -> Block:
        statements = self._statements(count, known, scope)
        if statements and converts(statements[-1].operation.result, type):
            return Block(statements, statements[-1].name)
        return Block(statements, self._operand(type, known, may_be_constant=True))

    def _operand(
        self, type: Type, known: dict[str, Type], *, may_be_constant: bool, avoided: Sequence[Operand] = ()
    ) -> Operand:
        if may_be_constant and self._chance(self._constants):
            return self._constant(type)
        if self._chance(0.05):  # x - x and its like are mostly folded away
            avoided = ()
        results = [name for name, its in known.items() if converts(its, type) and name not in avoided]
        if results and self._chance(0.45 if may_be_constant else 0.75):
            return results[-1] if self._chance(0.6) else self._pick(results)
        if type.is_integer and self._chance(0.04):
            return self._pick(PLACES)
        inputs = [name for name, its in self._inputs.items() if converts(its, type) and name not in avoided]
        if self._chance(len(inputs) / 4):
            return self._pick(inputs)
        self._inputs[name := self._name("x")] = type
        return name

    def _constant(self, type: Type) -> int | float:
        if not type.is_integer:
            return float(self._pick([number for number in edges(type).tolist() if math.isfinite(number)]))
        small, bit = self._pick(range(-4, 33)), 1 << self._pick(range(type.bits))
        any_bits = int(self._random() * 2**32) << 32 | int(self._random() * 2**32)
        field = (1 << self._pick((8, 16))) - 1 << self._pick((0, 0, 8, 16))
        number: int = self._pick((small, small, bit, bit - 1, field, any_bits, self._pick(edges(type).tolist())))
        return (number - type.limits[0]) % (1 << type.bits) + type.limits[0]

    def _name(self, letter: str) -> str:
        self._names += 1
        return f"{letter}{self._names}"

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._random() * len(items))]

    def _chance(self, share: float) -> bool:
        return self._random() < share
