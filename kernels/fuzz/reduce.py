"""Makes a program smaller for as long as it still fails. Any well-formed candidate is free of undefined behaviour."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from lanewise.kernels.fuzz.program import PLACES, Block, Operand, Program, Statement, faults, turn_of
from lanewise.kernels.fuzz.text import as_text
from lanewise.kernels.operations import OPERATIONS, Operation

# Operations that stand for "any use of these values", from the plainest up.
PLAIN = ("cast", "add")
_AT_ONCE = 32

Statements = tuple[Statement, ...]
FirstFailing = Callable[[Sequence[Program]], Program | None]


def reduced(program: Program, first_failing: FirstFailing) -> Program:
    """`first_failing` is given many candidates at once, so that it can build them side by side."""
    tried: set[str] = set()

    def untried(program: Program) -> Iterator[Program]:
        for candidate in map(_tidied, _candidates(program)):
            if _weight(candidate) < _weight(program) and not any(faults(candidate)) and as_text(candidate) not in tried:
                yield candidate

    candidates = untried(program)
    while chunk := list(dict.fromkeys(itertools.islice(candidates, _AT_ONCE))):
        smaller = first_failing(chunk)
        tried.update(map(as_text, chunk[: chunk.index(smaller)] if smaller else chunk))
        if smaller:
            program, candidates = smaller, untried(smaller)
    return program


def _weight(program: Program) -> tuple[int, ...]:
    """After the statements, whatever is special about them: what is left then is what the bug needs."""
    statements, uses = program.statements, [use for each in program.statements for use in each.uses]
    special = sum(PLAIN.index(each.operation.family) if each.operation.family in PLAIN else 2 for each in statements)
    odd = sum(operand in PLACES or program.types.get(str(operand)) is not type for operand, type in uses)
    repeats = len(uses) - len({operand for operand, _ in uses})
    return len(statements), len(program.outputs), special, odd, repeats, bool(program.size)


def _candidates(program: Program) -> Iterator[Program]:
    """Those that drop the most come first."""
    yield from (_slice(program, each, depth) for depth in (1, 2, 3) for each in program.statements if not each.blocks)
    yield from (replace(program, outputs=(each.name,)) for each in program.body)
    yield from (replace(program, outputs=tuple(filter(name.__ne__, program.outputs))) for name in program.outputs)
    backwards = program.statements[::-1]
    for statement in backwards:
        as_input = (*program.inputs, (statement.name, statement.operation.result))
        yield replace(_instead_of(program, statement, ()), inputs=as_input)
    for statement in backwards:
        yield from _without_control(program, statement)
    for statement in backwards:
        for operand in dict.fromkeys(statement.operands):
            yield _renamed(_instead_of(program, statement, ()), {statement.name: operand})
    for statement in backwards:
        for operation, operands in _plainer(statement):
            yield _instead_of(program, statement, (Statement(statement.name, operation, operands),))
    for statement in backwards:
        yield from _with_a_new_input(program, statement)
    for name, _ in program.inputs:
        for type in dict.fromkeys(type for each in backwards for operand, type in each.uses if operand == name):
            yield replace(program, inputs=tuple((dict(program.inputs) | {name: type}).items()))
    yield replace(program, size=None)


def _slice(program: Program, last: Statement, depth: int) -> Program:
    """`last` and what feeds it, so many statements deep, with inputs for the rest. Most bugs need no more."""
    plain = [each for each in program.statements if not each.blocks]
    kept = {last.name}
    for _ in range(depth - 1):
        kept |= {str(operand) for each in plain if each.name in kept for operand in each.operands}
    body = tuple(each for each in plain if each.name in kept)
    defined = {*PLACES, *(each.name for each in body)}
    inputs = tuple((name, type) for name, type in program.types.items() if name not in defined)
    return Program(inputs, body, (last.name,), program.size)


def _without_control(program: Program, statement: Statement) -> Iterator[Program]:
    for block in statement.blocks:
        inlined, result = block.statements, block.result
        if statement.operation.family == "for":
            first_turn = {statement.name: statement.operands[1], turn_of(statement.name): 0}
            inlined, result = _substituted(inlined, first_turn), first_turn.get(str(result), result)
        yield _renamed(_instead_of(program, statement, inlined), {statement.name: result})


def _plainer(statement: Statement) -> Iterator[tuple[Operation, tuple[Operand, ...]]]:
    named = [
        use for use in zip(statement.operands, statement.operation.operands, strict=True) if isinstance(use[0], str)
    ]
    for count, family in enumerate(PLAIN, 1):
        for uses in itertools.combinations(named[:4], count):
            for type in dict.fromkeys([uses[0][1], statement.operation.result]):
                if type.is_integer:
                    yield OPERATIONS[f"{family}.{type}"], tuple(operand for operand, _ in uses)


def _with_a_new_input(program: Program, statement: Statement) -> Iterator[Program]:
    name = next(name for number in itertools.count(1) if (name := f"y{number}") not in program.types)
    for place, (_, type) in enumerate(statement.uses):
        operands = [operand for operand, _ in statement.uses]
        operands[place] = name
        count = len(statement.operands)
        blocks = tuple(
            Block(block.statements, end) for block, end in zip(statement.blocks, operands[count:], strict=True)
        )
        changed = replace(statement, operands=tuple(operands[:count]), blocks=blocks)
        yield replace(_instead_of(program, statement, (changed,)), inputs=(*program.inputs, (name, type)))


def _instead_of(program: Program, old: Statement, new: Statements) -> Program:
    def within(statements: Statements) -> Statements:
        kept: list[Statement] = []
        for each in statements:
            blocks = tuple(Block(within(block.statements), block.result) for block in each.blocks)
            kept += new if each is old else [replace(each, blocks=blocks)]
        return tuple(kept)

    return replace(program, body=within(program.body))


def _renamed(program: Program, names: dict[str, Operand]) -> Program:
    outputs = dict.fromkeys(str(names.get(name, name)) for name in program.outputs)
    return replace(program, body=_substituted(program.body, names), outputs=tuple(outputs))


def _substituted(statements: Statements, names: dict[str, Operand]) -> Statements:
    def swapped(operand: Operand) -> Operand:
        return names.get(str(operand), operand)

    return tuple(
        replace(
            each,
            operands=tuple(map(swapped, each.operands)),
            blocks=tuple(Block(_substituted(block.statements, names), swapped(block.result)) for block in each.blocks),
        )
        for each in statements
    )


def _tidied(program: Program) -> Program:
    """Without the statements and inputs that no output depends on."""
    used: set[Operand] = set(program.outputs)

    def live(statements: Statements) -> Statements:
        kept: list[Statement] = []
        for each in reversed(statements):
            if each.name in used:
                used.update(operand for operand, _ in each.uses)
                blocks = tuple(Block(live(block.statements), block.result) for block in each.blocks)
                kept.insert(0, replace(each, blocks=blocks))
        return tuple(kept)

    body = live(program.body)
    return replace(program, body=body, inputs=tuple(each for each in program.inputs if each[0] in used))
