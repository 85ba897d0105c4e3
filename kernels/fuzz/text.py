"""A program as text, and back.

size 32
in x0:s32 x1:u8
parameters n:s32=40
v2 = if.s32 x0 n
  v3 = neg.s32 x1
  yield v3
  yield x0
out v2

A program that is always printed as PTX has the line `ptx` first. constructs.py lists control flow and memory.
"""

from collections.abc import Iterator

from lanewise.kernels.fuzz.constructs import BLOCKS, TYPES, construct
from lanewise.kernels.fuzz.program import Block, Constant, Operand, Program, Statement
from lanewise.kernels.fuzz.validate import faults
from lanewise.kernels.operations import OPERATIONS, Operation
from lanewise.kernels.types import Type
from lanewise.model.errors import UsageError, unknown

_Lines = list[list[str]]


def as_text(program: Program) -> str:
    """What `parse` reads."""
    parameters = [f"{name}:{type}={_word(value)}" for name, type, value in program.parameters]
    lines = [
        *["ptx"] * program.only_ptx,
        *[f"size {program.size}"] * bool(program.size),
        " ".join(["in", *(f"{name}:{type}" for name, type in program.inputs)]),
        *[" ".join(["parameters", *parameters])] * bool(parameters),
        *_lines(program.body, ""),
        " ".join(["out", *program.outputs]),
    ]
    return "\n".join(lines)


def _lines(statements: tuple[Statement, ...], indent: str) -> Iterator[str]:
    for each in statements:
        yield f"{indent}{each.name} = {each.operation} {' '.join(map(_word, each.operands))}"
        for block in each.blocks:
            yield from _lines(block.statements, f"{indent}  ")
            yield f"{indent}  yield {' '.join(map(_word, block.results))}"


def _word(operand: Operand) -> str:
    return hex(operand) if isinstance(operand, int) and abs(operand) > 99 else str(operand)


def parse(text: str) -> Program:
    """Raises UsageError unless it is well formed."""
    lines = [line.split() for line in text.splitlines() if line.strip()]
    try:
        if only_ptx := lines[0] == ["ptx"]:
            del lines[0]
        size = int(lines.pop(0)[1]) if lines[0][0] == "size" else None
        inputs = tuple(map(_declared, _take(lines, "in")))
        has_parameters = lines[0][0] == "parameters" and "=" not in lines[0]
        parameters = tuple(map(_parameter, _take(lines, "parameters"))) if has_parameters else ()
        program = Program(inputs, _statements(lines), tuple(_take(lines, "out")), size, parameters, only_ptx)
    except (LookupError, ValueError) as error:
        raise UsageError(f"not a program: {'it ends early' if isinstance(error, IndexError) else error}") from None
    if problem := next(faults(program), "something follows its outputs" if lines else None):
        raise UsageError(f"not a program: {problem}")
    return program


def _take(lines: _Lines, keyword: str) -> list[str]:
    first, *rest = lines.pop(0)
    if first != keyword:
        raise ValueError(f"{keyword!r} should stand where {first!r} does")
    return rest


def _declared(word: str) -> tuple[str, Type]:
    name, _, type = word.partition(":")
    if type not in TYPES:
        raise unknown("type", type, TYPES)
    return name, TYPES[type]


def _parameter(word: str) -> tuple[str, Type, Constant]:
    declaration, _, value = word.partition("=")
    if not value or isinstance(constant := _operand(value), str):
        raise ValueError(f"the parameter {declaration} needs a number as its value, as in n:u32=40")
    return *_declared(declaration), constant


def _statements(lines: _Lines) -> tuple[Statement, ...]:
    statements = []
    while lines[0][1:2] == ["="]:
        name, _, called, *words = lines.pop(0)
        operation = _operation(called)
        count = BLOCKS.get(operation.family, 0)
        blocks = tuple(Block(_statements(lines), tuple(map(_operand, _take(lines, "yield")))) for _ in range(count))
        statements.append(Statement(name, operation, tuple(map(_operand, words)), blocks))
    return tuple(statements)


def _operation(name: str) -> Operation:
    try:
        return OPERATIONS.get(name) or construct(name)
    except KeyError:
        raise unknown("operation", name, OPERATIONS) from None


def _operand(word: str) -> Operand:
    if word[0].isalpha() or word[0] == "%":
        return word
    return int(word, 0) if "x" in word or word.lstrip("-").isdigit() else float(word)
