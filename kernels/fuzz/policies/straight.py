"""Writes straight-line code in a style: chains of statements, and their operands."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from lanewise.kernels.fuzz.constructs import Construct
from lanewise.kernels.fuzz.policies.random_stream import RandomStream
from lanewise.kernels.fuzz.policies.style import Family, Style
from lanewise.kernels.fuzz.program import Constant, Named, Operand, Statement
from lanewise.kernels.operations import Operation, Scope
from lanewise.kernels.types import S32, Type


@dataclass
class Place:
    """The block that is being written, and what it can see."""

    statements: list[Statement] = field(default_factory=list)
    values: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by kind
    latest: tuple[str, str] | None = None  # the value that the chain has reached, and its kind
    arrays: tuple[Statement, ...] = ()
    compared: tuple[Operand, ...] = ()  # by the latest condition
    scope: Scope = Scope.GROUP
    depth: int = 0
    loop: Construct | None = None  # that an exit would leave
    call: Construct | None = None


class StraightWriter:
    """Appends statements to `place`."""

    def __init__(self, rng: RandomStream, style: Style) -> None:
        self.rng, self.style, self.place = rng, style, Place()
        self.inputs: list[Named] = []
        self.parameters: list[tuple[str, Type, Constant]] = []
        self.used: set[Operand] = set()
        self.written = 0  # statements
        self._sources, self._kinds = style.sources, style.kinds
        self._given: dict[str, list[str]] = defaultdict(list)  # the inputs and parameters, by kind
        self._conversions: dict[tuple[str, str], Operation] = {}
        self._last_family: Family = ()
        self._last_count = self._names = 0

    def name(self, letter: str) -> str:
        """A new one."""
        self._names += 1
        return f"{letter}{self._names}"

    def add(self, statement: Statement) -> str:
        """Returns its name."""
        self.place.statements.append(statement)
        self.used.update(statement.operands)
        self.written += 1
        return statement.name

    def learn(self, values: Sequence[Named]) -> None:
        """Makes these operands for what follows. The chain goes on from the last."""
        place = self.place
        for name, type in values:
            kind = self._kinds[type.name]
            place.values[kind] = (*place.values.get(kind, ()), name)
            place.latest = name, kind

    def compute(self, operation: Operation, operands: Sequence[Operand]) -> str:
        """Adds a statement. The chain does not go on from one that has only constants."""
        name = self.add(Statement(self.name("v"), operation, tuple(operands)))
        if any(isinstance(operand, str) for operand in operands):
            self.learn([(name, operation.result)])
        return name

    def step(self) -> None:
        """Adds a statement of one of the style's families, or repeats the latest few."""
        rng = self.rng
        if rng.chance(self._sources.repeats) and self._repeat():
            return
        family, last = rng.pick(self.style.families), self._last_family
        # Compilers merge an operation with its like. With just one operand, there are few ways to try that.
        if last and len(last[0].operands) == 1:
            family = rng.pick(self.style.families) if family is last else family
        elif last and rng.chance(0.1):
            family = last
        operation, self._last_family = rng.pick(family), family
        if operation.scope > self.place.scope:
            operation = rng.pick(self.style.folding)
        if rng.chance(self._sources.folded / 5):
            operands = self._constants(operation)
        else:
            operands = self.operands(operation.operands, self.style.counts(operation))
        # A compiler would only merge it with its twin. Some are kept, so that a style with little choice ends too.
        twins = (each for each in self.place.statements if each.operation is operation)
        if all(each.operands != tuple(operands) for each in twins) or rng.chance(0.2):
            self.compute(operation, operands)

    def operands(self, types: Sequence[Type], counts: Sequence[int] = ()) -> list[Operand]:
        """One of them carries the chain on, or starts another. `counts` are the places that count bits."""
        rng, first = self.rng, 0
        if len(types) > 1 and rng.chance(0.3):
            first = rng.pick(range(len(types)))
            first = 0 if first in counts and rng.chance(0.7) else first
        chained = self._chained(types, first) if rng.chance(self._sources.chained) else None
        first, value = chained or (first, self._fresh(types[first], ()))
        operands: list[Operand] = []
        for place, type in enumerate(types):
            if place == first:
                operands.append(value)
            elif place in counts and rng.chance(0.7):
                operands.append(self._count(type, types[0].bits))
            else:
                operands.append(self.operand(type, (value, *operands)))
        return operands

    def operand(self, type: Type, avoided: Sequence[Operand] = ()) -> Operand:
        """From any source. Seldom one of the `avoided`, since x - x and its like leave nothing to check."""
        rng = self.rng
        if rng.chance(self._sources.constants * (1 if type.bits > 1 else 0.1)):
            return self._folded(type) if rng.chance(self._sources.folded) else self.constant(type)
        avoided = () if rng.chance(0.06) else avoided
        reuses = rng.chance(self._sources.reused if type.bits > 1 else 0.8)
        if reuses and (results := [name for name in self.results(type) if name not in avoided]):
            unused = [name for name in results if name not in self.used]
            return rng.pick(unused if unused and rng.chance(0.6) else results[-4:])
        if type.bits == 1 and rng.chance(0.8):
            return self.condition()
        return self._fresh(type, avoided)

    def results(self, type: Type) -> Sequence[str]:
        """The values so far that can stand for `type`."""
        return self.place.values.get(self._kinds[type.name], ())

    def constant(self, type: Type) -> Constant:
        """Of one of the style's sorts."""
        return self.rng.constant(type, self.rng.pick(self._sources.sorts))

    def condition(self) -> str:
        """Adds a comparison, often of the values that the one before it compared."""
        rng, comparison = self.rng, self.rng.pick(self.style.comparisons)
        if self.place.compared and rng.chance(0.5):
            a, b = self.place.compared
            operands = rng.pick(([a, b], [a, b], [b, a], [a, self.constant(comparison.operands[1])]))
        else:
            known = self.results(type := comparison.operands[0])
            operands = [rng.pick(known[-3:]) if known and rng.chance(0.6) else self._fresh(type, ())]
            operands.append(self.operand(type, operands))
        self.place.compared = tuple(operands)
        latest, name = self.place.latest, self.compute(comparison, operands)
        self.place.latest = latest
        return name

    def _chained(self, types: Sequence[Type], first: int) -> tuple[int, Operand] | None:
        """A place for the latest value, converted if need be."""
        if not self.place.latest:
            return None
        name, kind = self.place.latest
        for place in (first, *range(len(types))):
            if self._kinds[types[place].name] == kind:
                return place, name
        way = kind, self._kinds[types[first].name]
        if way not in self.style.conversions or self.rng.chance(0.4):
            return (first, known[-1]) if (known := self.results(types[first])) else None
        conversion = self._conversions.setdefault(way, self.rng.pick(self.style.conversions[way]))
        others = [self.operand(type, (name,)) for type in conversion.operands[:-1]]
        return first, self.compute(conversion, [*others, name])

    def _fresh(self, type: Type, avoided: Sequence[Operand]) -> Operand:
        """What no statement has computed. A function has only its arguments."""
        rng, kind = self.rng, self._kinds[type.name]
        if self.place.call:
            return rng.pick(known) if (known := self.results(type)) else self.constant(type)
        if kind == self._kinds[S32.name] and rng.chance(self._sources.built_in):
            return rng.pick(self.style.built_in)
        given = [name for name in self._given[kind] if name not in avoided]
        if rng.chance(len(given) / self._sources.inputs):
            return rng.pick(given)
        if rng.chance(self._sources.parameters):
            # It has just one value, so that is seldom one which hides a fault, as 0 does.
            value = rng.constant(type, rng.pick(("any", "any", "edge", "count", "small")))
            self.parameters.append((name := self.name("n"), type, value))
        else:
            self.inputs.append((name := self.name("x"), type))
        self._given[kind].append(name)
        return name

    def _count(self, type: Type, width: int) -> Operand:
        if self.rng.chance(self._sources.folded):
            return self._folded(type, "count")
        # Rotations and fields have counts that add up to the width.
        complements = 0 < self._last_count < width and self.rng.chance(0.2)
        self._last_count = width - self._last_count if complements else self.rng.count(width)
        return self._last_count

    def _constants(self, operation: Operation) -> list[Operand]:
        counts, width = self.style.counts(operation), operation.operands[0].bits
        places = enumerate(operation.operands)
        return [self.rng.count(width) if place in counts else self.constant(type) for place, type in places]

    def _folded(self, type: Type, sort: str | None = None) -> Operand:
        """A constant that the compiler has to work out: from constants, or as it does x - x."""
        rng, kinds = self.rng, self._kinds
        families = self.style.families if not sort and rng.chance(0.4) else [self.style.folding]
        fitting = [
            each for each in rng.pick(families) if kinds[each.result.name] == kinds[type.name] and not each.scope
        ]
        if not fitting:
            return self.constant(type)
        operation = rng.pick(fitting)
        operands: list[Operand]
        if sort:
            operands = [rng.constant(each, sort) for each in operation.operands]
        elif operation.operands == (operation.result,) * 2 and rng.chance(0.25):
            operands = [self._fresh(operation.result, ())] * 2
        else:
            operands = self._constants(operation)
        return self.add(Statement(self.name("v"), operation, tuple(operands)))

    def _repeat(self) -> bool:
        """Writes the latest few statements again, each time on what they gave the time before."""
        rng, kinds = self.rng, self._kinds
        run = self.place.statements[-rng.pick((1, 2, 2, 3)) :]
        if not run or any(isinstance(each.operation, Construct) for each in run):
            return False
        names = [each.name for each in run]
        carried: dict[tuple[int, int], int] = {}  # by statement and place, the statement whose result goes there
        for number, each in enumerate(run):
            source = number if rng.chance(0.6) else len(run) - 1
            kind = kinds[run[source].operation.result.name]
            places = [
                at for at, (operand, type) in enumerate(each.uses) if kinds[type.name] == kind and operand not in names
            ]
            if places and (not carried or rng.chance(0.8)):
                carried[number, places[0] if rng.chance(0.8) else places[-1]] = source
        before = names
        for _ in range(rng.pick((1, 2, 3)) if carried else 0):
            now: dict[Operand, str] = {}
            for number, each in enumerate(run):
                operands = [
                    before[carried[number, place]] if (number, place) in carried else now.get(operand, operand)
                    for place, operand in enumerate(each.operands)
                ]
                now[each.name] = self.compute(each.operation, operands)
            before = list(now.values())
        return bool(carried)
