"""A program as text, and back.

size 32
in x0:s32 x1:u8
v2 = if.s32 x0 7
  v3 = neg.s32 x1
  yield v3
  yield x0
out v2
"""

from collections.abc import Iterator

from lanewise.kernels.fuzz.program import BLOCKS, BRANCHES, LOOPS, TYPES, Block, Operand, Program, Statement, faults
from lanewise.kernels.operations import OPERATIONS
from lanewise.model.errors import UsageError, unknown

_OPERATIONS = OPERATIONS | {each.name: each for each in (*BRANCHES.values(), *LOOPS.values())}


def as_text(program: Program) -> str:
    lines = [
        *[f"size {program.size}"] * bool(program.size),
        " ".join(["in", *(f"{name}:{type}" for name, type in program.inputs)]),
        *_lines(program.body, ""),
        " ".join(["out", *program.outputs]),
    ]
    return "\n".join(lines)


def _lines(statements: tuple[Statement, ...], indent: str) -> Iterator[str]:
    for each in statements:
        yield f"{indent}{each.name} = {each.operation} {' '.join(map(_word, each.operands))}"
        for block in each.blocks:
            yield from _lines(block.statements, f"{indent}  ")
            yield f"{indent}  yield {_word(block.result)}"


def _word(operand: Operand) -> str:
    return hex(operand) if isinstance(operand, int) and abs(operand) > 99 else str(operand)


def parse(text: str) -> Program:
    """Raises UsageError unless it is well formed."""
    lines = [line.split() for line in text.splitlines() if line.strip()]
    try:
        size = int(lines.pop(0)[1]) if lines[0][0] == "size" else None
        declared = [word.partition(":") for word in _take(lines, "in")]
        inputs = tuple((name, TYPES[type]) for name, _, type in declared)
        program = Program(inputs, _statements(lines), tuple(_take(lines, "out")), size)
    except (LookupError, ValueError) as error:
        raise UsageError(f"not a program: {'it ends early' if isinstance(error, IndexError) else error}") from None
    if problem := next(faults(program), "something follows its outputs" if lines else None):
        raise UsageError(f"not a program: {problem}")
    return program


def _take(lines: list[list[str]], keyword: str) -> list[str]:
    first, *rest = lines.pop(0)
    if first != keyword:
        raise ValueError(f"{keyword!r} should stand where {first!r} does")
    return rest


def _statements(lines: list[list[str]]) -> tuple[Statement, ...]:
    statements = []
    while lines[0][1:2] == ["="]:
        name, _, called, *words = lines.pop(0)
        if not (operation := _OPERATIONS.get(called)):
            raise unknown("operation", called, _OPERATIONS)
        count = BLOCKS.get(operation.family, 0)
        blocks = tuple(Block(_statements(lines), _operand(_take(lines, "yield")[0])) for _ in range(count))
        statements.append(Statement(name, operation, tuple(map(_operand, words)), blocks))
    return tuple(statements)


def _operand(word: str) -> Operand:
    if word[0].isalpha():
        return word
    return int(word, 0) if "x" in word or word.lstrip("-").isdigit() else float(word)
