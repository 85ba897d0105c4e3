"""Makes a program smaller for as long as it still fails. Any well-formed candidate is free of undefined behaviour."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from lanewise.kernels.fuzz import edits, simpler
from lanewise.kernels.fuzz.constructs import ARRAY, TABLES, Construct
from lanewise.kernels.fuzz.edits import cut_out, sliced
from lanewise.kernels.fuzz.program import BUILT_IN, Operand, Program, Statement
from lanewise.kernels.fuzz.simpler import PLAIN
from lanewise.kernels.fuzz.text import as_text
from lanewise.kernels.fuzz.validate import faults
from lanewise.kernels.types import Type

__all__ = ["PLAIN", "cut_out", "reduced", "sliced"]

_AT_ONCE = 32

FirstFailing = Callable[[Sequence[Program]], Program | None]


def reduced(program: Program, first_failing: FirstFailing) -> Program:
    """`first_failing` is given many candidates at once, so that it can build them side by side."""
    program = replace(program, only_ptx=program.is_ptx)
    tried: set[str] = set()
    candidates = _untried(program, tried)
    while chunk := list(dict.fromkeys(itertools.islice(candidates, _AT_ONCE))):
        smaller = first_failing(chunk)
        tried.update(map(as_text, chunk[: chunk.index(smaller)] if smaller else chunk))
        if smaller:
            program, candidates = smaller, _untried(smaller, tried)
    return program


def _untried(program: Program, tried: set[str]) -> Iterator[Program]:
    """Those that drop the most come first."""
    weight, offered = _weight(program), set()

    def fresh(candidates: Iterable[Program]) -> Iterator[Program]:
        for candidate in map(edits.tidied, candidates):
            if (text := as_text(candidate)) not in tried and text not in offered:
                offered.add(text)
                if not any(faults(candidate)) and _weight(candidate) < weight:
                    yield candidate

    # Nearly always one output is wrong by itself. So the first round finds it, and later ones have less to try.
    if len(program.outputs) > 1:
        values = [name for each in program.body for name, _ in each.results]
        yield from sorted(fresh(replace(program, outputs=(name,)) for name in values), key=_weight)
    yield from fresh(_slices(program))
    yield from fresh(_smaller(program))
    yield from fresh(simpler.operations(program))
    yield from fresh(simpler.operands(program))
    yield from fresh([replace(program, size=None)])


def _weight(program: Program) -> tuple[int, ...]:
    """After the statements, whatever is special about them: what is left then is what the bug needs."""
    statements, types = program.statements, program.types
    special = {*BUILT_IN, *(name for name, _, _ in program.parameters)}

    def oddness(operand: Operand, type: Type) -> int:
        if not isinstance(operand, str):
            return 1
        converted = types[operand].bits != type.bits if program.is_ptx else types[operand] is not type
        return 2 * (operand in special) + converted

    uses = [use for each in statements if each.operation.family not in TABLES for use in each.uses]
    constructs = [each.operation for each in statements if isinstance(each.operation, Construct)]
    return (
        len(statements),
        len(program.outputs),
        sum(len(each.operands) + len(each.values) for each in constructs),
        sum(simpler.rank(each.operation) for each in statements),
        sum(itertools.starmap(oddness, uses)),
        len(uses) - len({operand for operand, _ in uses}),
        bool(program.size),
    )


def _slices(program: Program) -> Iterator[Program]:
    """A statement and what feeds it, a few statements deep, with inputs for the rest. Most bugs need no more."""
    plain = {each.name: each for each in reversed(program.statements) if not isinstance(each.operation, Construct)}
    kept = {name: {name} for name in plain}
    for _ in range(3):
        for name, names in kept.items():
            yield replace(sliced(program, names), outputs=(name,))
            names |= plain.keys() & {operand for each in names for operand in plain[each].operands}


def _smaller(program: Program) -> Iterator[Program]:
    """With fewer statements or outputs."""
    backwards = program.statements[::-1]
    yield from (replace(program, outputs=(name,)) for each in program.body for name, _ in each.results)
    yield from (replace(program, outputs=tuple(filter(name.__ne__, program.outputs))) for name in program.outputs)
    yield from simpler.uniform_values(program)
    for statement in program.statements:
        for place in range(len(statement.blocks)):
            yield edits.inlined(program, statement, place)
    for statement in backwards:
        if all(type is not ARRAY for _, type in statement.results):
            yield replace(edits.instead_of(program, statement), inputs=(*program.inputs, *statement.results))
    for statement in backwards:
        yield from _bypassed(program, statement)
    for statement in backwards:
        yield from edits.narrowed(program, statement)


def _bypassed(program: Program, statement: Statement) -> Iterator[Program]:
    """With an operand of the statement in the place of its results."""
    operands = statement.operands
    if statement.operation.family == "load":
        operands += next(each.operands for each in program.statements if each.name == operands[0])[:4]
    for operand in dict.fromkeys(operands) if statement.results else ():
        yield edits.renamed(edits.instead_of(program, statement), dict.fromkeys(dict(statement.results), operand))
