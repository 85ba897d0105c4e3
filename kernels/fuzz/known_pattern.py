"""A pattern: a few statements that feed each other, by which a bug is recognised in a program.

    a = neg.s16|mul.s16; cast.* a

Its steps are parted by semicolons or lines. Each has names of operations, with the wildcards `*` and `?`, and then
conditions. `|` gives a choice of either. A condition is about a different operand each time:

    a            it is a result of the earlier step `a`
    ~a           it depends on that result, through any statements
    ^a           it is an operand of that step too
    constant     it is an immediate
    folded       it is computed from immediates alone
    parameter    it is a parameter of the kernel
    >=64         it is an immediate of at least that much, as an unsigned number
    widened      it is of a narrower type than the operation takes
    predicate    it is a predicate
    repeated     it is another operand too
    B:constant   as above, for the second operand only

`in:a` is about the statement itself, which lies at some depth in a block of the step `a`.
"""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from lanewise.kernels.fuzz.constructs import EXITS, STORES, Construct
from lanewise.kernels.fuzz.program import Operand, Program, Statement, walk
from lanewise.kernels.types import PRED, Type
from lanewise.model.errors import UsageError

CONSTANT, FOLDED, PARAMETER = "constant", "folded", "parameter"
KINDS = (CONSTANT, FOLDED, PARAMETER, "widened", "predicate", "repeated")
_MARKS = ("", "~", "^")  # before the label of a step
_STEP = re.compile(r"(?:(\w+)\s*=\s*)?([\w.*?|]+)((?:\s+\S+)*)")
_CONDITION = re.compile(r"(?:([A-Z]|in):)?((?:[~^]?\w+|>=\d+)(?:\|(?:[~^]?\w+|>=\d+))*)")

Match = dict[str, Statement]  # by the label of its step


class Flow:
    """Where the values of a program come from."""

    def __init__(self, program: Program) -> None:
        self.program = program

    @cached_property
    def operations(self) -> str:
        """Their names, a line each. Most steps fit none, which one search then tells."""
        return "\n".join({each.operation.name for each in self.program.statements})

    @cached_property
    def folded(self) -> frozenset[str]:
        """The values that a compiler can work out from immediates."""
        names: set[str] = set()
        for each in self.program.statements:
            alone = not (isinstance(each.operation, Construct) or each.operation.scope)
            if alone and all(not isinstance(operand, str) or operand in names for operand in each.operands):
                names.add(each.name)
        return frozenset(names)

    def kind(self, operand: Operand) -> str | None:
        """`CONSTANT`, `PARAMETER` or `FOLDED`, or None for any other value."""
        if not isinstance(operand, str):
            return CONSTANT
        if any(operand == name for name, _, _ in self.program.parameters):
            return PARAMETER
        return FOLDED if operand in self.folded else None

    def source(self, operand: Operand) -> str | None:
        """The name of the statement that gives this value, if any does."""
        return self._sources.get(operand)

    def depends(self, operand: Operand, source: str) -> bool:
        """Whether `operand` comes from the statement `source`, directly or through others."""
        seen, waiting = set(), [self.source(operand)]
        while waiting:
            if (name := waiting.pop()) and name not in seen:
                seen.add(name)
                waiting += self.feeders[name]
        return source in seen

    @cached_property
    def feeders(self) -> Mapping[str, list[str]]:
        """By statement, those that feed it directly. A store feeds its array, and an exit what it leaves."""
        statements = self.program.statements
        feeders = {each.name: [name for use, _ in each.uses if (name := self.source(use))] for each in statements}
        for each in statements:
            if each.operation.family in STORES:
                feeders[str(each.operands[0])].append(each.name)
            elif each.operation.family in EXITS:
                feeders[self.program.targets[each.name].name].append(each.name)
        return feeders

    @cached_property
    def _sources(self) -> Mapping[Operand, str]:
        given = ((name, each.name) for each in self.program.statements for name, _ in each.results + each.bound)
        return dict(given)


@dataclass(frozen=True)
class _Condition:
    place: int | None
    choices: tuple[str, ...]

    def holds(self, place: int, uses: list[tuple[Operand, Type]], flow: Flow, match: Match) -> bool:
        operand, taken_as = uses[place]
        type = flow.program.types[operand] if isinstance(operand, str) else taken_as

        def meets(choice: str) -> bool:
            if choice in (CONSTANT, FOLDED, PARAMETER):
                return flow.kind(operand) == choice
            if choice.startswith(">="):
                return isinstance(operand, int) and operand % (1 << type.bits) >= int(choice[2:])
            if choice == "widened":
                return type is not taken_as and type.bits < taken_as.bits
            if choice == "predicate":
                return type is PRED
            if choice == "repeated":
                return sum(other == operand for other, _ in uses) > 1
            if choice[0] == "^":
                return operand in match[choice[1:]].operands
            source = match[choice.lstrip("~")].name
            return flow.depends(operand, source) if choice[0] == "~" else flow.source(operand) == source

        return self.place in (None, place) and any(map(meets, self.choices))


@dataclass(frozen=True)
class _Step:
    label: str
    names: str
    conditions: tuple[_Condition, ...]
    inside: tuple[str, ...]

    @cached_property
    def name(self) -> re.Pattern[str]:
        choices = re.escape(self.names).replace(r"\*", ".*").replace(r"\?", ".").replace(r"\|", "|")
        return re.compile(f"(?m)^(?:{choices})$")

    def fits(self, statement: Statement, flow: Flow, match: Match) -> bool:
        if any(statement is each for each in match.values()):
            return False
        if not all(any(statement is each for each in walk((match[outer],))) for outer in self.inside):
            return False
        uses = list(statement.uses)
        return any(
            all(each.holds(place, uses, flow, match) for each, place in zip(self.conditions, places, strict=True))
            for places in itertools.permutations(range(len(uses)), len(self.conditions))
        )


class Pattern:
    """As the module's text describes it. Raises UsageError if it is not written so."""

    def __init__(self, text: str) -> None:
        self._steps: list[_Step] = []
        self.text = "; ".join(filter(None, map(str.strip, re.split(r"[;\n]", text))))
        for line in self.text.split("; "):
            self._steps.append(self._parsed(line))

    def __len__(self) -> int:
        return len(self._steps)

    @property
    def names(self) -> list[str]:
        """Every name of an operation that it has, with any wildcards."""
        return [name for step in self._steps for name in step.names.split("|")]

    def matches(self, flow: Flow) -> Iterator[Match]:
        """Each way in which the program holds it."""
        if all(step.name.search(flow.operations) for step in self._steps):
            statements = flow.program.statements
            choices = [[each for each in statements if step.name.match(each.operation.name)] for step in self._steps]
            yield from self._extended({}, choices, flow)

    def is_in(self, flow: Flow) -> bool:
        """Whether the program holds it."""
        return any(self.matches(flow))

    def _extended(self, match: Match, choices: list[list[Statement]], flow: Flow) -> Iterator[Match]:
        if len(match) == len(self._steps):
            yield match
            return
        step = self._steps[len(match)]
        for statement in choices[len(match)]:
            if step.fits(statement, flow, match):
                yield from self._extended(match | {step.label: statement}, choices, flow)

    def _parsed(self, line: str) -> _Step:
        earlier = [step.label for step in self._steps]
        if not (found := _STEP.fullmatch(line)) or found[1] in (*earlier, *KINDS):
            raise UsageError(f"{line!r} is no step of a pattern; write one like 'b = max.* a constant'")
        conditions: list[_Condition] = []
        inside: list[str] = []
        for word in found[3].split():
            if not (condition := _CONDITION.fullmatch(word)):
                raise UsageError(f"{word!r} is no condition, in {line!r}")
            place, choices = condition[1], tuple(condition[2].split("|"))
            allowed = earlier if place == "in" else [*KINDS, *(mark + label for mark in _MARKS for label in earlier)]
            named = {choice for choice in choices if place == "in" or not choice.startswith(">=")}
            if not named <= set(allowed) or (place == "in" and len(choices) > 1):
                raise UsageError(f"{word!r} names no earlier step, nor one of {', '.join(KINDS)}, in {line!r}")
            if place == "in":
                inside += choices
            else:
                conditions.append(_Condition(ord(place) - ord("A") if place else None, choices))
        return _Step(found[1] or f"#{len(earlier)}", found[2], tuple(conditions), tuple(inside))
