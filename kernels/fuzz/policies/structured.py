"""Writes whole programs in a style: straight-line code, with control flow and arrays."""

from collections.abc import Sequence
from dataclasses import replace

from lanewise.kernels.fuzz.constructs import (
    ARRAY,
    ARRAYS,
    CALLS,
    IN_SHARED_MEMORY,
    LOOPS,
    TABLES,
    WIDEST_ACCESS,
    Construct,
    control,
    memory,
)
from lanewise.kernels.fuzz.policies.straight import Place, StraightWriter
from lanewise.kernels.fuzz.program import Block, Operand, Program, Statement
from lanewise.kernels.operations import Scope
from lanewise.kernels.types import INTEGERS, PRED, S8, U8, U32, Type

_DEEPEST = 3


class Writer(StraightWriter):
    """Writes one program."""

    def program(self, length: int, size: int, *, only_ptx: bool = False) -> Program:
        """Of about `length` statements."""
        if arrays := [family for family in self.style.constructs if family in ARRAYS]:
            self.step()
            self._declare(arrays[0])  # early, so that branches and loops can use it
        self._fill(length)
        for array in self.place.arrays:  # so that every store can show
            self._load(array)
        results = [name for each in self.place.statements for name, type in each.results if type is not ARRAY]
        # Were every value stored, none could be fused away.
        outputs = [name for name in results if name not in self.used or self.rng.chance(0.04)] or results[-1:]
        body = tuple(self.place.statements)
        return Program(tuple(self.inputs), body, tuple(outputs), size, tuple(self.parameters), only_ptx)

    def _fill(self, count: int) -> None:
        rng, place, end = self.rng, self.place, self.written + count
        while self.written < end:
            family = rng.pick(self.style.constructs) if self.style.constructs and rng.chance(0.35) else None
            if (place.loop or place.call) and rng.chance(0.15):
                self._exit()
            elif family in ARRAYS:
                self._use_memory(family)
            elif not family or place.depth == _DEEPEST or (family in LOOPS and place.loop and rng.chance(0.8)):
                self.step()
            elif family in LOOPS:
                self._loop(family)
            elif family in CALLS:
                self._call(family)
            else:
                self._branch()

    def _types(self, most: int) -> list[Type]:
        """For the values that a construct hands on. Most are such as the style's operations give."""
        rng = self.rng
        types = [rng.pick(rng.pick(self.style.families)).result for _ in range(rng.pick((1, *range(1, most + 1))))]
        return [rng.pick(self.style.types) if type is PRED or rng.chance(0.2) else type for type in types]

    def _predicate(self) -> Operand:
        return self.operand(PRED) if self.rng.chance(0.25) else self.condition()

    def _handed_on(self, types: Sequence[Type]) -> list[Operand]:
        """Above all, the values of this block that nothing has used."""
        own = {name for each in self.place.statements for name, _ in each.results}
        operands: list[Operand] = []
        for type in types:
            unused = [name for name in self.results(type) if name in own and name not in self.used]
            operands.append(unused[-1] if unused else self.operand(type, operands))
            self.used.add(operands[-1])
        return operands

    def _block(self, statement: Statement, count: int, scope: Scope = Scope.THREAD) -> Block:
        outer, operation = self.place, statement.construct
        if operation.family in CALLS:
            self.place = Place(scope=scope, depth=outer.depth + 1, call=operation)
        else:
            loop = operation if operation.family in LOOPS else outer.loop
            self.place = replace(
                outer, statements=[], values=dict(outer.values), scope=scope, depth=outer.depth + 1, loop=loop
            )
        self.learn(statement.bound)
        self._fill(count)
        results = self._handed_on(operation.values)
        block, self.place = Block(tuple(self.place.statements), tuple(results)), outer
        return block

    def _close(self, statement: Statement, *blocks: Block) -> None:
        self.add(replace(statement, blocks=blocks))
        self.learn(statement.results)

    def _branch(self) -> None:
        predicate = self._predicate()
        statement = Statement(self.name("v"), control("when", self._types(2)), (predicate,))
        counts = self.rng.pick(((1, 0), (2, 0), (3, 0), (0, 2), (1, 1), (1, 2), (2, 2), (0, 0)))
        self._close(statement, *(self._block(statement, count) for count in counts))

    def _loop(self, family: str) -> None:
        rng, types = self.rng, self._types(3)
        turns = rng.pick(range(1, 8)) if rng.chance(0.3) else self.operands([U32])[0]
        entry = [self._predicate()] if family == "irreducible" else []
        statement = Statement(self.name("v"), control(family, types), (turns, *entry, *self.operands(types)))
        counts = [rng.pick((1, 2, 3)) for _ in range(2)] if entry else [rng.pick((2, 3, 4, 5))]
        self._close(statement, *(self._block(statement, count) for count in counts))

    def _call(self, family: str) -> None:
        # Members of other widths give a struct padding.
        takes, returns = ([*self._types(3), *[self.rng.pick(INTEGERS)] * self.rng.chance(0.4)] for _ in range(2))
        if self.rng.chance(0.5):
            takes.reverse()
            returns.reverse()
        statement = Statement(self.name("v"), control(family, takes, returns), tuple(self.operands(takes)))
        self._close(statement, self._block(statement, self.rng.pick((2, 3, 4, 5))))

    def _exit(self) -> None:
        place = self.place
        exits = [("break", place.loop), ("break", place.loop), ("continue", place.loop), ("return", place.call)]
        family, target = self.rng.pick([(family, target) for family, target in exits if target])
        operands = self._predicate(), *self.operands(target.values)
        self.add(Statement(self.name("e"), control(family, target.values), operands))

    def _use_memory(self, family: str) -> None:
        arrays = [each for each in self.place.arrays if each.operation.family == family]
        if not arrays:
            if self.place.depth and family in IN_SHARED_MEMORY:
                return self.step()
            arrays = [self._declare(family)]
        array = self.rng.pick(arrays)
        if family in TABLES or (family == "shared" and self.place.scope < Scope.GROUP) or self.rng.chance(0.45):
            return self._load(array)
        store = self._access("publish" if family == "shared" else "store", array)
        operands = array.name, self._index(), *self.operands(store.values)
        self.add(Statement(self.name("e"), store, operands))
        return None

    def _declare(self, family: str) -> Statement:
        rng = self.rng
        elements: Sequence[Operand]
        if family in TABLES:
            type = rng.pick((U8, S8, *self.style.types))
            elements = [rng.constant(type, rng.pick(("any", "edge"))) for _ in range(rng.pick((4, 8, 16)))]
        else:
            type = rng.pick(INTEGERS if rng.chance(0.2) else self.style.types)
            count = rng.pick((1, 2, 4) if family in IN_SHARED_MEMORY else (2, 4, 8))
            elements = self.operands(
                [type] * min(count, WIDEST_ACCESS // type.dtype.itemsize * (1 + (family == "local")))
            )
        self.add(array := Statement(self.name("m"), memory(family, type, len(elements)), tuple(elements)))
        self.place.arrays += (array,)
        return array

    def _access(self, family: str, array: Statement) -> Construct:
        rng, whole = self.rng, array.construct
        type = rng.pick((whole.result, rng.pick(self.style.types), rng.pick(INTEGERS)))
        type = type if type.dtype.itemsize <= whole.bytes else whole.result
        room = min(whole.bytes, WIDEST_ACCESS) // type.dtype.itemsize
        return memory(family, type, min(room, rng.pick((1, 1, 1, 2, 4))))

    def _index(self) -> Operand:
        return self.rng.pick(range(16)) if self.rng.chance(0.25) else self.operands([U32])[0]

    def _load(self, array: Statement) -> None:
        index = self._index()
        self.add(load := Statement(self.name("v"), self._access("load", array), (array.name, index)))
        self.learn(load.results)
