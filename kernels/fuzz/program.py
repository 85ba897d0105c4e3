"""A program: statements that every thread runs on its own inputs. validate.py says which ones are well formed.

An integer of any type can be any integer operand, and is converted as in C. So is a predicate, as C's `bool`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from lanewise.kernels.fuzz.constructs import ARRAYS, BRANCHES, CALLS, EXITS, IN_SHARED_MEMORY, LOOPS, Construct
from lanewise.kernels.operations import Operation, Scope
from lanewise.kernels.types import PRED, S32, U8, U32, U64, Type
from lanewise.model.kernel import C_DIALECTS

PLACES = ("thread", "group")  # s32 values that every program has
# Those that a PTX program has besides.
SPECIAL_REGISTERS = (
    *("%laneid", "%ntid.x", "%nctaid.x", "%tid.y", "%ntid.y"),
    *(f"%lanemask_{which}" for which in ("eq", "lt", "le", "gt", "ge")),
)
BUILT_IN = dict.fromkeys((*PLACES, *SPECIAL_REGISTERS), S32)
GROUPS, THREADS = 2, 128
MOST_TURNS = 7  # of a loop; a mask

Constant = int | float
Operand = str | Constant  # a value's name, or a constant
Named = tuple[str, Type]


def turn_of(loop: str) -> str:
    """The name of a loop's counter."""
    return f"{loop}_turn"


@dataclass(frozen=True)
class Block:
    """An arm of a branch, or the body of a loop or a function, with what it yields."""

    statements: tuple["Statement", ...]
    results: tuple[Operand, ...]


@dataclass(frozen=True)
class Statement:
    """An operation on operands. Its first result has its name."""

    name: str
    operation: Operation
    operands: tuple[Operand, ...]
    blocks: tuple[Block, ...] = ()

    @property
    def construct(self) -> Construct:
        """Its operation, where that is known to be control flow or memory."""
        assert isinstance(self.operation, Construct)
        return self.operation

    @property
    def results(self) -> list[Named]:
        """The values that it defines. An exit or a store has none."""
        if not isinstance(self.operation, Construct):
            return [(self.name, self.operation.result)]
        return [(f"{self.name}_{at}" if at else self.name, type) for at, type in enumerate(self.operation.results)]

    @property
    def bound(self) -> list[Named]:
        """The values that it gives to its blocks."""
        if self.operation.family in CALLS:
            return [(f"{self.name}_arg{at}", type) for at, type in enumerate(self.operation.operands)]
        return [(turn_of(self.name), U32), *self.results] if self.operation.family in LOOPS else []

    @property
    def handed_on(self) -> tuple[Operand, ...]:
        """The values with which a loop starts, or that an exit or a store is given."""
        return self.operands[-len(self.construct.values) :]

    @property
    def uses(self) -> Iterator[tuple[Operand, Type]]:
        """Each operand, and each block's results, with the type that it is converted to."""
        yield from zip(self.operands, self.operation.operands, strict=True)
        for block in self.blocks:
            yield from zip(block.results, self.construct.values, strict=True)

    @property
    def needs_mask(self) -> bool:
        """Whether it has a collective in it."""
        return any(each.operation.scope for each in walk((self,)))

    def scope_within(self, outer: Scope) -> Scope:
        """Who is sure to reach its blocks together."""
        if any(each.operation.family in EXITS for each in walk((self,))):
            return Scope.THREAD
        if self.operation.family in BRANCHES:
            return min(outer, Scope.MASK)
        return outer if self.operation.family == "for" and not isinstance(self.operands[0], str) else Scope.THREAD


def walk(statements: tuple[Statement, ...]) -> Iterator[Statement]:
    """At any depth, in the order of the text."""
    for statement in statements:
        yield statement
        for block in statement.blocks:
            yield from walk(block.statements)


@dataclass(frozen=True)
class Program:
    """Each thread loads its own element of every input, runs the body, and stores the outputs."""

    inputs: tuple[Named, ...]
    body: tuple[Statement, ...]
    outputs: tuple[str, ...]
    size: int | None = None  # of its sub-groups, where that is fixed
    parameters: tuple[tuple[str, Type, Constant], ...] = ()  # scalars of the kernel, each with its value at launch
    only_ptx: bool = False  # is printed as PTX even if no operation of it is a PTX instruction

    @cached_property
    def statements(self) -> tuple[Statement, ...]:
        """At any depth."""
        return tuple(walk(self.body))

    @cached_property
    def types(self) -> dict[str, Type]:
        """Of every value."""
        types = BUILT_IN | dict(self.inputs) | {name: type for name, type, _ in self.parameters}
        for each in self.statements:
            types.update(each.results + each.bound if each.blocks else each.results)
        return types

    @cached_property
    def arrays(self) -> dict[str, Construct]:
        """What each was declared as."""
        return {each.name: each.construct for each in self.statements if each.operation.family in ARRAYS}

    @property
    def shared_bytes(self) -> int:
        """Of its arrays in shared memory. A compiler may make do with less."""
        return THREADS * sum(array.bytes for array in self.arrays.values() if array.family in IN_SHARED_MEMORY)

    @cached_property
    def targets(self) -> dict[str, Statement]:
        """For each exit, the loop or call that it leaves. An exit that is in none is missing."""
        targets = {}
        for outer in self.statements:  # the inner ones come later, and so prevail
            for each in walk((outer,)) if outer.operation.family in (*LOOPS, *CALLS) else ():
                if outer.operation.family in EXITS.get(each.operation.family, ()):
                    targets[each.name] = outer
                elif outer.operation.family in CALLS:
                    targets.pop(each.name, None)
        return targets

    @cached_property
    def is_ptx(self) -> bool:
        """Whether it is printed as PTX. In the dialect "cuda" it is then one asm block."""
        return self.only_ptx or any(each.operation.spellings.keys() == {"ptx"} for each in self.statements)

    @cached_property
    def dialects(self) -> tuple[str, ...]:
        """Those that can spell it."""
        operations = {each.operation for each in self.statements}
        if not self.is_ptx:
            return tuple(name for name in C_DIALECTS if all(name in each.spellings for each in operations))
        return ("ptx", "cuda") if all("ptx" in each.spellings for each in operations) else ()


def converts(source: Type, target: Type) -> bool:
    """Whether a value of one type can be an operand of the other."""
    return source is target or (source.dtype.kind in "iub" and target.dtype.kind in "iub")


def passed_as(type: Type) -> Type:
    """The type of an input or a parameter outside the kernel."""
    return U8 if type is PRED else type


def stored_as(type: Type) -> Type:
    """The integer type of an output. A float is stored as its bits, and every NaN as 1."""
    return {"pred": U8, "f32": U32, "f64": U64}.get(type.name, type)
