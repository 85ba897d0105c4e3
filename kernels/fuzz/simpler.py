"""Programs with plainer operations or operands, so that whatever stays special is what a bug needs."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from lanewise.kernels.fuzz.constructs import ARRAY, TABLES, Construct, construct
from lanewise.kernels.fuzz.edits import instead_of, renamed
from lanewise.kernels.fuzz.interpreter import evaluate
from lanewise.kernels.fuzz.program import BUILT_IN, GROUPS, THREADS, Block, Operand, Program, Statement
from lanewise.kernels.fuzz.values import values
from lanewise.kernels.operations import OPERATIONS, PTX, Operation
from lanewise.kernels.types import Type

# The families that stand for "any use of these values": of one value, and of two.
PLAIN = ("cast", "add", "ptx.mov", "ptx.add")
_PLAINER_CONSTRUCTS = {"call": "inline", "slice": "local", "global": "constant"}


@cache
def rank(operation: Operation) -> int:
    """The lower, the plainer."""
    if isinstance(operation, Construct):
        return 2 + (operation.family in _PLAINER_CONSTRUCTS)
    if not (text := operation.spellings.get("ptx")):
        return PLAIN.index(operation.family) if operation.family in PLAIN else 2
    modifiers, instructions = operation.name.count(".") - 2, text.count(";")
    is_plain = operation.family in PLAIN and not modifiers and instructions == 1
    return PLAIN.index(operation.family) - 2 if is_plain else 1 + modifiers + instructions


def operations(program: Program) -> Iterator[Program]:
    """With one operation replaced by a plain one, or by one of its family with fewer modifiers."""
    for statement in reversed(program.statements):
        family, dot, rest = statement.operation.name.partition(".")
        if family in _PLAINER_CONSTRUCTS:
            plainer = construct(_PLAINER_CONSTRUCTS[family] + dot + rest)
            yield instead_of(program, statement, replace(statement, operation=plainer))
        if statement.results:
            for operation, operands in _plain(statement, program.is_ptx):
                yield instead_of(program, statement, Statement(statement.name, operation, operands))
    for statement in reversed(program.statements):
        for operation in _with_fewer_modifiers(statement.operation):
            operands = statement.operands[: len(operation.operands)]
            yield instead_of(program, statement, Statement(statement.name, operation, operands))


def _plain(statement: Statement, is_ptx: bool) -> Iterator[tuple[Operation, tuple[Operand, ...]]]:
    uses = list(zip(statement.operands, statement.operation.operands, strict=True))
    named = [(operand, type) for operand, type in uses if isinstance(operand, str) and type is not ARRAY]
    for count, family in enumerate(PLAIN[2:] if is_ptx else PLAIN[:2], 1):
        for chosen in itertools.combinations(named[:4], count):
            for type in dict.fromkeys([chosen[0][1], statement.operation.result]):
                if operation := OPERATIONS.get(f"{family}.{type}"):
                    yield operation, tuple(operand for operand, _ in chosen)


@cache
def _ptx_families() -> dict[str, list[Operation]]:
    families = defaultdict(list)
    for row in PTX:
        families[row.family].append(row)
    return families


@cache
def _with_fewer_modifiers(operation: Operation) -> list[Operation]:
    words = set(operation.name.split("."))
    kin = [each for each in _ptx_families().get(operation.family, ()) if words > set(each.name.split("."))]
    fitting = [each for each in kin if each.operands == operation.operands[: len(each.operands)]]
    return sorted(fitting, key=rank)[:4]


def uniform_values(program: Program) -> Iterator[Program]:
    """With an immediate or a parameter in the place of a statement that gives all threads the same number."""
    inputs = {name: values("", name, type, GROUPS * THREADS) for name, type in program.inputs}
    computed = evaluate(program, inputs, GROUPS)
    uniform = []
    for each in program.statements:
        value = computed.get(each.name)
        if value is not None and len(each.results) == 1 and (value == value.flat[0]).all():
            number = int(value.flat[0]) if value.dtype.kind in "iub" else float(value.flat[0])
            uniform += [(each, number)] if math.isfinite(number) and each.name not in program.outputs else []
    if len(uniform) > 1:
        yield renamed(program, {each.name: number for each, number in uniform})
    for each, number in reversed(uniform):
        yield renamed(program, {each.name: number})
        yield replace(
            instead_of(program, each), parameters=(*program.parameters, (each.name, each.operation.result, number))
        )


def operands(program: Program) -> Iterator[Program]:
    """With inputs from memory in the place of other operands: first of all of them, and then of each."""
    uses = [(each, place, *use) for each in program.statements for place, use in enumerate(each.uses)]
    uses = [use for use in uses if use[3] is not ARRAY and use[0].operation.family not in TABLES]
    from_memory = replace(program, inputs=(*program.inputs, *(each[:2] for each in program.parameters)), parameters=())
    changed = from_memory
    for statement, place, operand, _ in uses:
        if not isinstance(operand, str) or operand in BUILT_IN:
            changed = _with_a_new_input(changed, statement.name, place)
    yield changed
    yield from_memory
    for parameter in program.parameters:
        others = tuple(each for each in program.parameters if each is not parameter)
        yield replace(program, inputs=(*program.inputs, parameter[:2]), parameters=others)
    for statement, place, _, _ in sorted(uses, key=lambda use: use[2] in dict(program.inputs)):
        yield _with_a_new_input(program, statement.name, place)
    yield from (renamed(program, {name: value}) for name, _, value in program.parameters)
    for name, own in program.inputs:
        for type in dict.fromkeys(type for _, _, operand, type in uses if operand == name and type is not own):
            yield replace(program, inputs=tuple((dict(program.inputs) | {name: type}).items()))


def _with_a_new_input(program: Program, name: str, place: int) -> Program:
    statement = next(each for each in program.statements if each.name == name)
    new = next(new for number in itertools.count(1) if (new := f"y{number}") not in program.types)
    uses: list[tuple[Operand, Type]] = list(statement.uses)
    rest = iter([new if at == place else operand for at, (operand, _) in enumerate(uses)])
    own = tuple(itertools.islice(rest, len(statement.operands)))
    blocks = tuple(
        Block(each.statements, tuple(itertools.islice(rest, len(each.results)))) for each in statement.blocks
    )
    changed = instead_of(program, statement, Statement(name, statement.operation, own, blocks))
    return replace(changed, inputs=(*program.inputs, (new, uses[place][1])))
