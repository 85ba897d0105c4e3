"""Arrays, loads and stores in PTX."""

from collections.abc import Sequence

from lanewise.kernels.fuzz.constructs import IN_SHARED_MEMORY, TABLES, WIDEST_ACCESS, Construct
from lanewise.kernels.fuzz.program import THREADS, Operand, Statement
from lanewise.kernels.fuzz.ptx_writer import Writer, immediate
from lanewise.kernels.types import U32, U64, Type

_SPACES = {"local": "local", "slice": "shared", "shared": "shared", "constant": "const", "global": "global"}
_BARRIER = "bar.sync 0;"


def declare(out: Writer, statement: Statement) -> None:
    """An array, with every element written."""
    array, symbol = statement.construct, out.prefix + statement.name
    type, space = array.result, _SPACES[array.family]
    count = len(array.values) * (THREADS if array.family in IN_SHARED_MEMORY else 1)
    declaration = f".{space} .align {WIDEST_ACCESS} .{type} {symbol}[{count}]"
    if array.family in TABLES:
        elements = [immediate(each, type) for each in statement.operands if not isinstance(each, str)]
        out.emit(f"{declaration} = {{{', '.join(elements)}}};")
        return
    out.emit(f"{declaration};")
    start = _own_part(out, symbol, array) if array.family in IN_SHARED_MEMORY else symbol
    for place, operand in enumerate(statement.operands):
        out.emit(f"st.{space}.{type} [{start}+{place * type.dtype.itemsize}], {out.register(operand, type)};")
    if array.family == "shared":
        out.emit(_BARRIER)


def access(out: Writer, statement: Statement, array: Construct) -> None:
    """A load or a store. Its address is a multiple of its width, and within the array."""
    operation, space = statement.construct, _SPACES[array.family]
    type, count = operation.result, len(operation.values)
    form = f".v{count}" * (count > 1) + f".{type}"
    address = _address(out, statement, array)
    if operation.family == "load":
        registers = [out.define(name, type) for name, _ in statement.results]
        out.emit(f"ld.{space}{'.nc' * (space == 'global')}{form} {_vector(registers)}, [{address}];")
        return
    store = f"st.{space}{form} [{address}], {_vector([out.register(each, type) for each in statement.handed_on])};"
    for line in (_BARRIER, store, _BARRIER) if operation.family == "publish" else (store,):
        out.emit(line)


def _vector(registers: Sequence[str]) -> str:
    return f"{{{', '.join(registers)}}}" if len(registers) > 1 else registers[0]


def _own_part(out: Writer, symbol: str, array: Construct) -> str:
    thread = out.operand("thread", U32)
    return out.compute("mad.lo.u32", U32, thread, array.bytes, out.compute("mov.u32", U32, symbol))


def _address(out: Writer, statement: Statement, array: Construct) -> str:
    width, symbol, index = statement.construct.bytes, f"{out.prefix}{statement.operands[0]}", statement.operands[1]
    reads_all_parts = array.family == "shared" and statement.operation.family == "load"
    last = array.bytes * (THREADS if reads_all_parts else 1) // width - 1
    in_own_part = array.family in IN_SHARED_MEMORY and not reads_all_parts
    start = _own_part(out, symbol, array) if in_own_part else symbol
    if not isinstance(index, str):
        return f"{start}+{(int(index) & last) * width}"
    pointer = U64 if array.family == "global" else U32  # the other spaces have 32-bit addresses
    if not in_own_part:
        start = out.compute(f"mov.{pointer}", pointer, symbol)
    return out.compute(f"add.{pointer}", pointer, start, _offset(out, index, last, width, pointer))


def _offset(out: Writer, index: Operand, last: int, width: int, pointer: Type) -> str:
    wrapped = out.compute("and.b32", U32, out.operand(index, U32), last)
    if pointer is U64:
        return out.compute("mul.wide.u32", U64, wrapped, width)
    return out.compute("shl.b32", U32, wrapped, width.bit_length() - 1) if width > 1 else wrapped
