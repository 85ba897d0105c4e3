"""Changes to a program. The result may be ill formed, and then validate.py says so."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from lanewise.kernels.fuzz.constructs import ARRAY, ARRAYS, CALLS, EXITS, LOOPS, STORES, Construct, control, memory
from lanewise.kernels.fuzz.program import BUILT_IN, Block, Operand, Program, Statement, walk

Item = TypeVar("Item")
Statements = tuple[Statement, ...]


def instead_of(program: Program, old: Statement, *new: Statement) -> Program:
    """With the `new` statements in the place of one."""
    return _replaced(program, {old.name: new})


def _replaced(program: Program, new: Mapping[str, Statements]) -> Program:
    def within(statements: Statements) -> Statements:
        kept: list[Statement] = []
        for each in (changed for old in statements for changed in new.get(old.name, (old,))):
            blocks = tuple(Block(within(block.statements), block.results) for block in each.blocks)
            kept.append(replace(each, blocks=blocks) if blocks else each)
        return tuple(kept)

    return replace(program, body=within(program.body))


def renamed(program: Program, names: Mapping[str, Operand]) -> Program:
    """With other operands wherever these names are used."""
    outputs = dict.fromkeys(str(names.get(name, name)) for name in program.outputs)
    return replace(program, body=_substituted(Block(program.body, ()), names).statements, outputs=tuple(outputs))


def _substituted(block: Block, names: Mapping[str, Operand]) -> Block:
    def swapped(operands: Sequence[Operand]) -> tuple[Operand, ...]:
        return tuple(names.get(each, each) if isinstance(each, str) else each for each in operands)

    statements = tuple(
        Statement(
            each.name, each.operation, swapped(each.operands), tuple(_substituted(it, names) for it in each.blocks)
        )
        for each in block.statements
    )
    return Block(statements, swapped(block.results))


def tidied(program: Program) -> Program:
    """Without the statements, inputs and parameters that no output depends on."""
    used: set[Operand] = set(program.outputs)
    live: set[str] = set()

    def matters(statement: Statement) -> bool:
        if statement.operation.family in STORES:
            return statement.operands[0] in used
        if statement.operation.family in EXITS:
            return statement.name in program.targets and program.targets[statement.name].name in live
        inner = (each.name for block in statement.blocks for each in block.statements)
        return not (used.isdisjoint(dict(statement.results)) and live.isdisjoint(inner))

    # A store or an exit may matter to a statement before it, so one pass backwards is not enough.
    count = -1
    while count < (count := len(live)):
        for each in reversed(program.statements):
            if each.name not in live and matters(each):
                live.add(each.name)
                used.update(each.operands, *(block.results for block in each.blocks))
    dead = {each.name: () for each in program.statements if each.name not in live}
    return replace(
        _replaced(program, dead) if dead else program,
        inputs=tuple(each for each in program.inputs if each[0] in used),
        parameters=tuple(each for each in program.parameters if each[0] in used),
    )


def sliced(program: Program, names: Collection[str]) -> Program:
    """Just those statements, with inputs for the values of the rest. It stores what none of them uses."""
    body: list[Statement] = []
    for each in program.statements:
        if each.name in names and each not in walk(tuple(body)):
            body.append(each)
    within = list(walk(tuple(body)))
    defined = {name for each in within for name, _ in each.results + each.bound}
    defined |= {*BUILT_IN, *(name for name, _, _ in program.parameters)}
    used = {operand for each in within for operand, _ in each.uses}
    inputs = tuple((name, type) for name, type in program.types.items() if name not in defined and type is not ARRAY)
    outputs = tuple(name for each in body for name, _ in each.results if name not in used)
    return tidied(replace(program, inputs=inputs, body=tuple(body), outputs=outputs, only_ptx=program.is_ptx))


def cut_out(program: Program, names: Collection[str]) -> Program:
    """With inputs in the place of those statements. What they used is stored, where an output can be."""
    cut = [each for each in program.statements if each.name in names]
    inputs = [result for each in cut for result in each.results if result[1] is not ARRAY]
    rest = replace(_replaced(program, dict.fromkeys(names, ())), only_ptx=program.is_ptx)
    wanted = {*program.outputs, *(operand for each in cut for operand in each.operands)}
    outputs = tuple(name for each in rest.body for name, type in each.results if name in wanted and type is not ARRAY)
    return tidied(replace(rest, inputs=(*program.inputs, *inputs), outputs=outputs))


def inlined(program: Program, statement: Statement, place: int) -> Program:
    """With one block of a branch, a call or a loop's first turn in the place of the statement, and no exits from it."""
    start = (0, *statement.handed_on) if statement.operation.family in LOOPS else statement.operands
    block = _substituted(statement.blocks[place], dict(zip(dict(statement.bound), start, strict=False)))
    exits: dict[str, Statements] = {name: () for name, target in program.targets.items() if target is statement}
    changed = _replaced(instead_of(program, statement, *block.statements), exits)
    return renamed(changed, dict(zip(dict(statement.results), block.results, strict=True)))


def narrowed(program: Program, statement: Statement) -> Iterator[Program]:
    """With a construct that has fewer values."""
    if not isinstance(operation := statement.operation, Construct) or operation.family in EXITS:
        return
    count = len(operation.values)
    if statement.blocks:
        yield from (_without_result(program, statement, place) for place in range(count) if count > 1)
        if operation.family in CALLS and len(operation.operands) > 1:
            yield from (_without_argument(program, statement, place) for place in range(len(operation.operands)))
    elif count > 1:
        half = memory(operation.family, operation.result, count // 2)
        if operation.family in ARRAYS:
            for operands in (statement.operands[: count // 2], statement.operands[count // 2 :]):
                yield instead_of(program, statement, Statement(statement.name, half, operands))
        else:
            shorter = Statement(statement.name, half, statement.operands[: len(half.operands)])
            names = list(dict(statement.results))
            yield renamed(instead_of(program, statement, shorter), dict(zip(names[count // 2 :], names, strict=False)))


def _without(items: Sequence[Item], place: int) -> tuple[Item, ...]:
    return (*items[:place], *items[place + 1 :])


def _moved_up(names: Sequence[str], place: int, substitute: Operand) -> dict[str, Operand]:
    """The names of a construct's values go by their places, so those after a dropped one change."""
    return {names[place]: substitute} | dict(zip(names[place + 1 :], names[place:], strict=False))


def _zero(statement: Statement, name: str) -> Operand:
    return 0.0 if dict(statement.results + statement.bound)[name].dtype.kind == "f" else 0


def _without_result(program: Program, statement: Statement, place: int) -> Program:
    operation, names = statement.construct, list(dict(statement.results))
    types = _without(operation.values, place)

    def changed(old: Statement) -> Statement:
        family = old.operation.family
        at = len(old.operands) - len(names) + place
        return Statement(
            old.name,
            control(family, *[operation.operands] * (family in CALLS), types),
            _without(old.operands, at) if family in (*LOOPS, *EXITS) else old.operands,
            tuple(Block(block.statements, _without(block.results, place)) for block in old.blocks),
        )

    exits = [each for each in program.statements if program.targets.get(each.name) is statement]
    program = _replaced(program, {each.name: (changed(each),) for each in (statement, *exits)})
    substitute = statement.handed_on[place] if operation.family in LOOPS else _zero(statement, names[place])
    return renamed(program, _moved_up(names, place, substitute))


def _without_argument(program: Program, statement: Statement, place: int) -> Program:
    call, names = statement.construct, list(dict(statement.bound))
    operation = control(call.family, _without(call.operands, place), call.values)
    changed = replace(statement, operation=operation, operands=_without(statement.operands, place))
    return renamed(instead_of(program, statement, changed), _moved_up(names, place, _zero(statement, names[place])))
