"""A program as a block of PTX, apart from the kernel around it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lanewise.kernels.fuzz import ptx_memory
from lanewise.kernels.fuzz.constructs import ARRAYS, BRANCHES, CALLS, EXITS, LOOPS, Construct
from lanewise.kernels.fuzz.program import (
    MOST_TURNS,
    SPECIAL_REGISTERS,
    Block,
    Named,
    Program,
    Statement,
    passed_as,
    stored_as,
    turn_of,
)
from lanewise.kernels.fuzz.ptx_writer import Writer, register_type
from lanewise.kernels.types import PRED, S32, U8, U32, U64, Type

_SPECIAL = {"thread": "%tid.x", "group": "%ctaid.x"} | {name: name for name in SPECIAL_REGISTERS}


class Function(NamedTuple):
    """A function that a body calls. It reads the .param `{name}_param_0`, and writes `func_retval0`."""

    name: str
    takes: int  # bytes, aligned to 8
    returns: int
    lines: list[str]

    def __str__(self) -> str:
        result, argument = f"func_retval0[{self.returns}]", f"{self.name}_param_0[{self.takes}]"
        head = f".func (.param .align 8 .b8 {result}) {self.name}(.param .align 8 .b8 {argument})"
        return "\n".join([head, "{", *indented([*self.lines, "ret;"]), "}", ""])


class Body(NamedTuple):
    """What a kernel needs of a program."""

    functions: list[Function]  # for module scope, each after those that it calls
    lines: list[str]  # with their declarations, to be put in braces


def indented(lines: Sequence[str]) -> list[str]:
    """All but the labels."""
    return [line if line.endswith(":") else f"  {line}" for line in lines]


def ptx_body(
    program: Program, symbol: str, arrays: Mapping[str, str], parameters: Mapping[str, str], *, loaded: bool = False
) -> Body:
    """The names of its functions start with `symbol`. Its other names start with "r_", and are local to its braces.

    `arrays` has the global address of each input and output, as "register" or "register+bytes". `parameters` has
    the address of each in the .param space, or if they are `loaded`, its register. Their types are as `passed_as` and
    `stored_as` say. Every thread of a group must run the body, or none.
    """
    printer = _Printer(program, symbol, [])
    out = printer.out
    index = out.compute("mad.lo.u32", U32, *(out.operand(name, U32) for name in ("group", "%ntid.x", "thread")))
    elements: dict[tuple[str, int], str] = {}

    def element(name: str, type: Type) -> str:
        base, plus, offset = arrays[name].partition("+")
        if (key := (base, type.dtype.itemsize)) not in elements:
            elements[key] = out.compute("mad.wide.u32", U64, index, key[1], base)
        return f"[{elements[key]}{plus}{offset}]"

    def fetch(name: str, type: Type, instruction: str, source: str) -> None:
        if type is PRED:
            out.emit(f"setp.ne.u16 {out.define(name, type)}, {out.compute(instruction, U8, source)}, 0;")
        else:
            out.emit(f"{instruction} {out.define(name, type)}, {source};")

    for name, type in program.inputs:
        fetch(name, type, f"ld.global.{passed_as(type)}", element(name, type))
    for name, type, _ in program.parameters:
        if loaded:
            fetch(name, type, f"mov.{register_type(passed_as(type))}", parameters[name])
        else:
            fetch(name, type, f"ld.param.{passed_as(type)}", f"[{parameters[name]}]")
    printer.statements(program.body)
    for name in program.outputs:
        value, type = _stored(out, name, program.types[name]), stored_as(program.types[name])
        out.emit(f"st.global.{type} {element(name, type)}, {value};")
    return Body(printer.functions, out.lines())


def _stored(out: Writer, name: str, type: Type) -> str:
    if type.dtype.kind != "f":
        return out.operand(name, stored_as(type))
    value = out.operand(name, type)
    return out.compute(f"selp.b{type.bits}", type, 1, value, out.compute(f"setp.nan.{type}", PRED, value, value))


def _struct(types: Sequence[Type]) -> tuple[list[int], int]:
    """The offsets of its members as in C, and its size."""
    offsets, end = [], 0
    for type in types:
        offsets.append(end + -end % type.dtype.itemsize)
        end = offsets[-1] + type.dtype.itemsize
    return offsets, end + -end % 8


class _Printer:
    """Prints the statements of one function."""

    def __init__(self, program: Program, symbol: str, functions: list[Function]) -> None:
        self._program, self._symbol, self.functions = program, symbol, functions
        self.out = Writer("r_", program.types, _SPECIAL)

    def statements(self, statements: tuple[Statement, ...]) -> None:
        out = self.out
        for statement in statements:
            operation = statement.operation
            if isinstance(operation, Construct):
                self._construct(statement, operation.family)
                continue
            operands = [
                (out.register if place in operation.registers_only else out.operand)(operand, type)
                for place, (operand, type) in enumerate(statement.uses)
            ]
            out.emit(operation.spell("ptx", operands, out.define(statement.name, operation.result)))

    def _construct(self, statement: Statement, family: str) -> None:
        if family in BRANCHES:
            self._branch(statement)
        elif family in LOOPS:
            self._loop(statement)
        elif family in CALLS:
            self._call(statement)
        elif family in EXITS:
            self._exit(statement)
        elif family in ARRAYS:
            ptx_memory.declare(self.out, statement)
        else:
            ptx_memory.access(self.out, statement, self._program.arrays[str(statement.operands[0])])

    def _define(self, values: Sequence[Named]) -> list[str]:
        return [self.out.define(name, type) for name, type in values]

    def _yield(self, statement: Statement, block: Block) -> None:
        self.statements(block.statements)
        self.out.assign(statement.results, block.results)

    def _branch(self, statement: Statement) -> None:
        out, name = self.out, statement.name
        self._define(statement.results)
        if statement.operation.family == "if":
            taken = out.compute("setp.lt.s32", PRED, *(out.operand(each, S32) for each in statement.operands))
        else:
            taken = out.operand(statement.operands[0], PRED)
        out.emit(f"@!{taken} bra else_{name};")
        self._yield(statement, statement.blocks[0])
        out.emit(f"bra end_{name};")
        out.emit(f"else_{name}:")
        self._yield(statement, statement.blocks[1])
        out.emit(f"end_{name}:")

    def _loop(self, statement: Statement) -> None:
        """Its one backward branch is taken only while the counter, which nothing else writes, is at most 7."""
        out, name, two_entries = self.out, statement.name, statement.operation.family == "irreducible"
        self._define(statement.results)
        turn, count = out.define(turn_of(name), U32), statement.operands[0]
        if isinstance(count, str):
            turns = out.compute("and.b32", U32, out.operand(count, U32), MOST_TURNS)
        else:
            turns = str(int(count) & MOST_TURNS)
        out.assign(statement.results, statement.handed_on)
        out.emit(f"mov.u32 {turn}, 0;")
        if two_entries:
            out.emit(f"@{out.operand(statement.operands[1], PRED)} bra second_{name};")
        else:
            out.emit(f"@{out.compute('setp.ge.u32', PRED, turn, turns)} bra end_{name};")
        for label, block in zip(("loop", "second"), statement.blocks, strict=False):
            out.emit(f"{label}_{name}:")
            self._yield(statement, block)
        out.emit(f"next_{name}:")
        out.emit(f"add.u32 {turn}, {turn}, 1;")
        again = out.compute("setp.le.u32" if two_entries else "setp.lt.u32", PRED, turn, turns)
        out.emit(f"@{again} bra loop_{name};")
        out.emit(f"end_{name}:")

    def _exit(self, statement: Statement) -> None:
        out, target = self.out, self._program.targets[statement.name]
        out.emit(f"@!{out.operand(statement.operands[0], PRED)} bra end_{statement.name};")
        out.assign(target.results, statement.handed_on)
        out.emit(f"bra {'next' if statement.operation.family == 'continue' else 'end'}_{target.name};")
        out.emit(f"end_{statement.name}:")

    def _call(self, statement: Statement) -> None:
        """PTX has no way to ask for inlining, so the body of an `inline` is printed in its place."""
        out, call = self.out, statement.construct
        results = self._define(statement.results)
        if call.family == "inline":
            self._define(statement.bound)
            out.assign(statement.bound, statement.operands)
            self._yield(statement, statement.blocks[0])
            out.emit(f"end_{statement.name}:")
            return
        self.functions.append(function := _Printer(self._program, self._symbol, self.functions).function(statement))
        arguments = list(map(out.register, statement.operands, call.operands))
        out.emit(f"{{ .param .align 8 .b8 argument[{function.takes}]; .param .align 8 .b8 result[{function.returns}];")
        self._store_struct("argument", call.operands, arguments)
        out.emit(f"call (result), {function.name}, (argument);")
        self._load_struct("result", call.values, results)
        out.emit("}")

    def function(self, statement: Statement) -> Function:
        name, call = f"{self._symbol}_{statement.name}", statement.construct
        results = self._define(statement.results)
        self._load_struct(f"{name}_param_0", call.operands, self._define(statement.bound))
        self._yield(statement, statement.blocks[0])
        self.out.emit(f"end_{statement.name}:")
        self._store_struct("func_retval0", call.values, results)
        return Function(name, _struct(call.operands)[1], _struct(call.values)[1], self.out.lines())

    def _load_struct(self, struct: str, types: Sequence[Type], registers: Sequence[str]) -> None:
        for type, offset, register in zip(types, _struct(types)[0], registers, strict=True):
            self.out.emit(f"ld.param.{type} {register}, [{struct}+{offset}];")

    def _store_struct(self, struct: str, types: Sequence[Type], registers: Sequence[str]) -> None:
        for type, offset, register in zip(types, _struct(types)[0], registers, strict=True):
            self.out.emit(f"st.param.{type} [{struct}+{offset}], {register};")
