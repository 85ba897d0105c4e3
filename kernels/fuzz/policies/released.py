"""The first policy for CUDA, HIP and OpenCL. Case ids and known issues rest on its programs, so they never change."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from lanewise.kernels.fuzz.constructs import BLOCKS, control
from lanewise.kernels.fuzz.policies.random_stream import RandomStream, finite_edges
from lanewise.kernels.fuzz.program import PLACES, Block, Operand, Program, Statement, converts, turn_of, walk
from lanewise.kernels.operations import COLLECTIVE, FLOATING, INTEGER, PACKED, Operation, Scope
from lanewise.kernels.types import F32, F64, INTEGERS, S32, U32, Type

LENGTH = 10  # in statements
_EVERYDAY = frozenset("cast add sub mul neg abs min max not and or xor shl shr select".split())  # noqa: SIM905

Family = tuple[Operation, ...]


@cache
def pools(dialect: str, size: int) -> dict[str, list[Family]]:
    """The families of operation that a dialect has at a sub-group size."""

    def families(operations: Sequence[Operation]) -> list[Family]:
        by_name = defaultdict(list)
        for each in operations:
            if dialect in each.spellings and (not each.atom or each.atom.lanes == size):
                by_name[each.family].append(each)
        return list(map(tuple, by_name.values()))

    return {
        "everyday": families([each for each in INTEGER if each.family in _EVERYDAY]),
        "integer": families([each for each in INTEGER if each.family not in _EVERYDAY]),
        "narrowing": families([each for each in INTEGER if each.family == "cast" and each.result.bits < 32]),
        "everyday packed": families([each for each in PACKED if each.family[1:] in _EVERYDAY]),
        "packed": families(PACKED),
        "floating": families(FLOATING),
        "collective": families(COLLECTIVE),
        "control": [tuple(control(family, [type]) for type in (*INTEGERS, F32, F64)) for family in ("if", "for")],
    }


@dataclass(frozen=True)
class _Style:
    types: tuple[Type, ...]  # of which a program favours one or two
    shares: dict[str, tuple[float, range]]  # for each pool: how likely it is drawn on, and for how many families


_FEW, _SOME = range(1, 3), range(1, 4)
_STYLES = (
    # A GPU's peephole rules are mostly about everyday operations on words.
    _Style(
        (S32, S32, U32),
        {
            "everyday": (1, range(3, 7)),
            "narrowing": (0.4, _FEW),
            "integer": (0.3, _FEW),
            "everyday packed": (0.35, _FEW),
            "packed": (0.3, _FEW),
            "collective": (0.1, _FEW),
        },
    ),
    _Style(
        (*INTEGERS, S32, U32),
        {
            "everyday": (0.9, _SOME),
            "integer": (0.6, _SOME),
            "packed": (0.4, _SOME),
            "floating": (0.3, range(2, 6)),
            "collective": (0.55, _SOME),
            "control": (0.45, _FEW),
        },
    ),
)


class Writer:
    """Writes one program. It draws on only a few kinds of operation, so that a compiler can fuse them."""

    def __init__(self, rng: RandomStream, dialect: str, size: int) -> None:
        self._size = size
        self._pick, self._chance, self._bits = rng.pick, rng.chance, rng.bits
        self._inputs: dict[str, Type] = {}
        self._unused: list[str] = []
        self._names = 0
        style = self._pick(_STYLES)
        favoured = {self._pick(style.types) for _ in range(self._pick((1, 1, 2)))}
        self._constants = self._pick((0, 0.1, 0.2, 0.4))
        self._families: list[Family] = []
        for name, (share, counts) in style.shares.items():
            for _ in range(self._pick(counts) if self._chance(share) else 0):
                family = self._pick(pools(dialect, size)[name])
                fitting = tuple(each for each in family if favoured & {each.result, each.operands[0]})
                self._families.append(
                    fitting if fitting and name in ("everyday", "integer", "collective", "control") else family
                )
        # So that there is always something that any place can hold.
        self._families.append(tuple(each for each in INTEGER if each.family == "cast"))

    def program(self, statements: int) -> Program:
        """Of exactly that many statements."""
        body = self._statements(statements, {}, Scope.GROUP)
        # Were every value stored, none could be fused away.
        outputs = tuple(each.name for each in body if each.name in self._unused or self._chance(0.05))
        return Program(tuple(self._inputs.items()), body, outputs, self._size)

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
            return Block(statements, (statements[-1].name,))
        return Block(statements, (self._operand(type, known, may_be_constant=True),))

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
            return self._pick(finite_edges(type))
        small, bit = self._pick(range(-4, 33)), 1 << self._pick(range(type.bits))
        any_bits = self._bits()
        field = (1 << self._pick((8, 16))) - 1 << self._pick((0, 0, 8, 16))
        number = self._pick((small, small, bit, bit - 1, field, any_bits, int(self._pick(finite_edges(type)))))
        return type.wrapped(number)

    def _name(self, letter: str) -> str:
        self._names += 1
        return f"{letter}{self._names}"
