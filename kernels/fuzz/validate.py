"""Which programs are well formed. Such a program ends, and has no undefined behaviour and no race."""

from collections import Counter
from collections.abc import Iterator

from lanewise.kernels.fuzz.constructs import ARRAY, CALLS, EXITS, IN_SHARED_MEMORY, STORES, TABLES, Construct
from lanewise.kernels.fuzz.program import BUILT_IN, PLACES, Operand, Program, Statement, converts
from lanewise.kernels.operations import Scope
from lanewise.kernels.types import Type

_MOST_SHARED_BYTES = 16 << 10  # which leaves room for collectives on any device


def faults(program: Program) -> Iterator[str]:
    """Why a program is not well formed."""
    given = [name for name, _ in program.inputs] + [name for name, _, _ in program.parameters]
    names = [*BUILT_IN, *given]
    for each in program.statements:
        names += {each.name, *dict(each.results + each.bound)}
    yield from (f"{name} is defined twice" for name, count in Counter(names).items() if count > 1)
    for _, type, value in program.parameters:
        yield from _misuse(program, set(), value, type)
    if program.is_ptx:
        others = (each for each in program.statements if "ptx" not in each.operation.spellings)
        yield from (f"{each.name}: {each.operation} cannot stand in a PTX program" for each in others)
    yield from _faults_in(program, program.body, {*(BUILT_IN if program.is_ptx else PLACES), *given}, Scope.GROUP)
    results = {name for each in program.body for name, type in each.results if type is not ARRAY}
    yield from (f"the output {name} is not an outermost statement's" for name in program.outputs if name not in results)
    if program.shared_bytes > _MOST_SHARED_BYTES:
        yield f"its arrays take {program.shared_bytes} bytes of shared memory, and {_MOST_SHARED_BYTES} is the most"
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
        if isinstance(operation, Construct):
            yield from (f"{name}: {fault}" for fault in _misplaced(program, statement, operation))
        elif operation.scope and (not program.size or (operation.atom and operation.atom.lanes != program.size)):
            yield f"{name}: {operation} needs a fitting sub-group size"
        for operand, type in zip(statement.operands, operation.operands, strict=True):
            yield from _misuse(program, known, operand, type)
        for block in statement.blocks:
            within = {*dict(statement.bound), *(() if operation.family in CALLS else known)}
            yield from _faults_in(program, block.statements, within, statement.scope_within(scope))
            if len(block.results) != len(types := statement.construct.values):
                yield f"{name}: {operation} must yield {len(types)} values"
            for result, type in zip(block.results, types, strict=False):
                yield from _misuse(program, within, result, type)
        known.update(dict(statement.results))


def _misplaced(program: Program, statement: Statement, operation: Construct) -> Iterator[str]:
    family = operation.family
    if family in EXITS:
        if not (target := program.targets.get(statement.name)):
            yield f"{family} is in no {' or '.join(EXITS[family])}"
        elif target.construct.values != operation.values:
            yield f"{operation} does not have the types of {target.operation}"
    elif family in TABLES and any(isinstance(operand, str) for operand in statement.operands):
        yield "a table holds only constants"
    elif family in IN_SHARED_MEMORY and statement not in program.body:
        yield "only an outermost statement can declare shared memory"
    elif operation.operands[0] is ARRAY and (array := program.arrays.get(str(statement.operands[0]))):
        if operation.bytes > array.bytes:
            yield f"{operation} is wider than {array}"
        if family in STORES and array.family not in STORES[family]:
            yield f"{family} cannot write to {array}"


def _misuse(program: Program, known: set[str], operand: Operand, type: Type) -> Iterator[str]:
    if not isinstance(operand, str):
        if type.dtype.kind not in ("iub" if isinstance(operand, int) else "f"):
            yield f"the constant {operand} is no {type}"
    elif operand not in known:
        yield f"{operand} is not defined where it is used"
    elif not converts(program.types[operand], type):
        yield f"{operand} is a {program.types[operand]}, and cannot stand for a {type}"
