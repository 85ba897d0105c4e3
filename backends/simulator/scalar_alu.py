"""Decodes the scalar ALU's instructions."""

import re
from collections.abc import Callable
from dataclasses import replace

from lanewise.backends.simulator import registers
from lanewise.backends.simulator.computation import Modifiers, bind
from lanewise.backends.simulator.faults import Unsupported
from lanewise.backends.simulator.lockstep import Scalar, in_each_wave, uniform
from lanewise.backends.simulator.syntax import EXEC, M0, SCC, VCC, Operand, Place, Statement
from lanewise.backends.simulator.tables import vector_rows
from lanewise.backends.simulator.tables.rows import Row
from lanewise.backends.simulator.tables.scalars import LOGIC_INTO_EXEC, SCALARS
from lanewise.backends.simulator.values import MASK, Type, scalar_reader, scalar_writer, signed
from lanewise.backends.simulator.wave import Chip, Instruction, Wave

_CONDITION = Operand(Place.SCALAR, SCC)


def decode(statement: Statement, chip: Chip) -> Instruction:
    """Any instruction that begins with s_, and is neither a load nor control."""
    opcode = statement.opcode
    if row := SCALARS.get(opcode):
        return _of_integers(row, statement)
    if (found := re.fullmatch(r"s_(\w+)_(save|wr)exec_b(32|64)", opcode)) and found[1] in LOGIC_INTO_EXEC:
        return _into_exec(LOGIC_INTO_EXEC[found[1]], statement, int(found[3]), saves=found[2] == "save")
    if found := re.fullmatch(r"s_movrel([ds])_b(32|64)", opcode):
        return _relative_move(statement, "ds".index(found[1]), Type("b", int(found[2])))
    if re.search("_f(16|32)", opcode) and (row := vector_rows(chip.arch).get("v" + opcode[1:].replace("_hi", ""))):
        return _of_floats(row, statement, chip)
    raise Unsupported(f"the opcode {opcode}")


def _reader(operand: Operand, type: Type) -> Callable[[Wave], Scalar]:
    if operand.modified:
        raise Unsupported("a modifier on a scalar operand")
    read, bits = scalar_reader(operand, type), type.bits
    if type.kind == "i":
        return lambda wave: signed(read(wave), bits)
    return read if bits >= 32 else lambda wave: read(wave) % 2**bits


def _of_integers(row: Row, statement: Statement) -> Instruction:
    operands, count = statement.operands, len(row.results)
    sources = [*operands[count:], *(operands[0] if name == "result" else _CONDITION for name in row.unwritten)]
    if len(sources) != len(row.sources):
        raise Unsupported("this number of operands")
    if count and operands[0].place is Place.NOWHERE:  # the guides do not agree that SCC is still set
        raise Unsupported("the meaning of a null destination")
    function, readers, rule = row.function, [*map(_reader, sources, row.sources)], row.scc
    write = scalar_writer(operands[0] if count else _CONDITION)
    least, most = (row.results or row.sources)[0].limits

    def compute(*values: int) -> tuple[int, int]:
        """The result and SCC."""
        result = function(*values)
        if rule == "given":
            return (result[0], int(result[1])) if count else (int(result), int(result))
        return result, int(not least <= result <= most if rule == "overflow" else result & most - least != 0)

    def run(wave: Wave) -> None:
        result, condition = in_each_wave(compute, [read(wave) for read in readers])
        write(wave, result)
        if rule:
            wave.scalar[SCC] = condition

    if function is int and len(readers) == 1:  # a move
        return Instruction(lambda wave: write(wave, readers[0](wave)), registers.of(*operands))
    return Instruction(run, registers.of(*operands))


def _into_exec(function: Callable[..., int], statement: Statement, bits: int, *, saves: bool) -> Instruction:
    """The destination gets the old EXEC if it `saves`, and otherwise the new."""
    (result, source), mask, type = statement.operands, Operand(Place.SCALAR, EXEC, bits // 32), Type("b", bits)
    read, read_exec, write, write_exec = _reader(source, type), _reader(mask, type), *map(scalar_writer, (result, mask))

    def compute(value: int, old: int) -> tuple[int, int]:
        return (new := function(value, old) % 2**bits), int(new != 0)

    def run(wave: Wave) -> None:
        old = read_exec(wave)
        new, wave.scalar[SCC] = in_each_wave(compute, (read(wave), old))
        write(wave, old if saves else new)
        write_exec(wave, new)

    return Instruction(run, registers.of(result, source))


def _relative_move(statement: Statement, indexed: int, type: Type) -> Instruction:
    """M0 is added to the number of the `indexed` operand."""
    operands = statement.operands

    def run(wave: Wave) -> None:
        moved = list(operands)
        moved[indexed] = register = operands[indexed].part(uniform(wave.scalar[M0]), type.bits // 32)
        if register.first + register.count > VCC:
            raise Unsupported("an index beyond the scalar registers")
        wave.require_ready(Instruction(run, registers.of(*moved)))
        scalar_writer(moved[0])(wave, _reader(moved[1], type)(wave))

    return Instruction(run)


def _of_floats(row: Row, statement: Statement, chip: Chip) -> Instruction:
    """RDNA4's scalar floats mean what the vector ones do, and take no notice of EXEC."""
    result, *sources = [_CONDITION] * (row.results == (MASK,)) + statement.operands
    sources[0] = replace(sources[0], high="_hi_" in statement.opcode)
    compute, (write,), uses, _ = bind(row, [result], sources, Modifiers(), chip)
    return Instruction(lambda wave: write(wave, compute(wave)[0], wave.shape.lanes_in(1)), uses)
