"""Decodes the vector ALU's forms: plain, SDWA, DPP, packed, mixed precision, dual issue and matrix."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lanewise.backends.simulator import matrix, registers, values
from lanewise.backends.simulator.computation import WHOLE, Computation, Field, Modifiers, alone, bind, together
from lanewise.backends.simulator.faults import Fault, Unsupported
from lanewise.backends.simulator.lanes import Dpp
from lanewise.backends.simulator.syntax import EXEC, Operand, Place, Statement
from lanewise.backends.simulator.tables import integers, vector_rows
from lanewise.backends.simulator.tables.floats import fused
from lanewise.backends.simulator.tables.rows import Row, rows
from lanewise.backends.simulator.values import B32, Read, Type
from lanewise.backends.simulator.wave import Chip, Instruction, Wave
from lanewise.model.arguments import Array
from lanewise.model.errors import Kind

_FIELDS: dict[str, Field] = {
    "DWORD": WHOLE,
    **{f"WORD_{index}": (16 * index, 16) for index in range(2)},
    **{f"BYTE_{index}": (8 * index, 8) for index in range(4)},
}
# On CDNA, a 16-bit result clears the upper half of its register, unless the instruction came with op_sel.
_CAME_WITH_OP_SEL = re.compile(r"v_(mad|fma|div_fixup|m..3|bitop3|ashr_pk|cvt_pk)_(?!legacy).*|v_(add|sub)_i16")
_F16, _F32 = Type("f", 16), Type("f", 32)


def decode(statement: Statement, chip: Chip) -> Instruction:
    """Any instruction whose opcode begins with v_."""
    opcode = statement.opcode
    if opcode.startswith("v_pk_"):
        return _packed(statement, chip)
    if opcode.startswith("v_fma_mix"):
        return alone(_mixed(statement, chip))
    if opcode.startswith(("v_mfma", "v_wmma")):
        return _matrix(statement, chip)
    if opcode.startswith("v_cmpx_"):
        return alone(_into_exec(statement, chip))
    return alone(_plain(_row(opcode, statement, chip), statement, statement.operands, chip))


def dual(first: Statement, second: Statement, chip: Chip) -> Instruction:
    """Two instructions that issue as one."""

    def half(statement: Statement) -> Computation:
        row = _row(statement.opcode.replace("v_dual_", "v_"), statement, chip)
        mask = [values.vcc(chip.lanes)] * (values.MASK in row.sources)
        return _plain(row, statement, [*statement.operands, *mask], chip)

    return together(half(first), half(second))


def _row(opcode: str, statement: Statement, chip: Chip) -> Row:
    if found := re.fullmatch(r"v_bitop3_(b16|b32)", opcode):
        return rows(opcode, "T T T -> T", integers.truth_table(statement.take("bitop3")), found[1])[opcode]
    if found := re.fullmatch(r"v_dot[48]_i32_iu([48])", opcode):  # the NEG bits say which factors are signed
        a_signed, b_signed, negated = statement.take("neg_lo", (0, 0, 0))
        if not negated:
            return rows(opcode, "b32 b32 i32 -> i32", integers.dot(int(found[1]), a_signed, b_signed))[opcode]
    if not (row := vector_rows(chip.arch).get(opcode)):
        raise Unsupported(f"the opcode {statement.opcode}")
    return row


def _plain(row: Row, statement: Statement, operands: Sequence[Operand], chip: Chip) -> Computation:
    results, sources = [*operands[: len(row.results)]], [*operands[len(row.results) :]]
    if halves := statement.take("op_sel", ()):  # one for each source, and the last for the result
        sources = [_half(*each) for each in zip(sources, row.sources, (*halves[:-1], 0, 0), strict=False)]
        results[0] = _half(results[0], row.results[0], halves[-1])
    how = Modifiers(
        clamp=bool(statement.take("clamp")),
        factor=statement.take("mul", 1) / statement.take("div", 1),
        dpp=Dpp.of(statement, chip.lanes) if statement.dpp else None,
        keeps_other_half=chip.generation > 9 or bool(_CAME_WITH_OP_SEL.fullmatch(statement.opcode)),
    )
    if statement.sdwa:
        fields = tuple(
            _FIELDS[statement.take(name)] for name in ("src0_sel", "src1_sel") if name in statement.modifiers
        )
        result, unused = _FIELDS[statement.take("dst_sel", "DWORD")], statement.take("dst_unused", how.unused)
        how = replace(how, source_fields=fields, result_field=result, unused=unused)
    elif "byte_sel" in statement.modifiers and len(sources) == 1:
        how = replace(how, source_fields=(_FIELDS[f"BYTE_{statement.take('byte_sel')}"],))
    return bind(row, results, sources, how, chip)


def _half(operand: Operand, type: Type, high: int) -> Operand:
    if high and type.bits != 16:
        raise Unsupported("op_sel on an operand of more than 16 bits")
    return replace(operand, high=True) if high else operand


def _into_exec(statement: Statement, chip: Chip) -> Computation:
    """CDNA writes the mask to a register as well."""
    row, operands = _row(statement.opcode.replace("v_cmpx_", "v_cmp_"), statement, chip), statement.operands
    into_exec = _plain(row, statement, [Operand(Place.SCALAR, EXEC, chip.lanes // 32), *operands[-2:]], chip)
    if len(operands) == 2:
        return into_exec
    named = bind(row, operands[:1], operands[1:], Modifiers(source_fields=(WHOLE, WHOLE)), chip)
    return into_exec._replace(
        compute=lambda wave: [*into_exec.compute(wave)] * 2,
        writers=[*named.writers, *into_exec.writers],
        uses=named.uses,
    )


def _packed(statement: Statement, chip: Chip) -> Instruction:
    """The row without "pk_", once for each half. The halves of an f32 pair are whole registers."""
    row = _row(statement.opcode.replace("v_pk_", "v_"), statement, chip)
    (result, *sources), how = statement.operands, Modifiers(clamp=bool(statement.take("clamp")))
    low, high = statement.take("op_sel", (0, 0, 0)), statement.take("op_sel_hi", (1, 1, 1))
    negated = statement.take("neg_lo", (0, 0, 0)), statement.take("neg_hi", (0, 0, 0))

    def part(operand: Operand, upper: int, negate: int = 0) -> Operand:
        if row.results[0].bits == 16:
            operand = replace(operand, high=bool(upper))
        elif operand.place in (Place.VECTOR, Place.SCALAR):
            operand = operand.part(upper)
        elif upper and operand.value:
            raise Unsupported("the upper half of a constant")
        return replace(operand, negated=bool(negate))

    if statement.opcode == "v_pk_mov_b32":  # each half of the result has a source to itself
        parts = [[part(*each)] for each in zip(sources, low, strict=False)]
    else:
        parts = [[*map(part, sources, chosen, signs)] for chosen, signs in zip((low, high), negated, strict=True)]
    return together(*(bind(row, [part(result, upper)], parts[upper], how, chip) for upper in (0, 1)))


def _mixed(statement: Statement, chip: Chip) -> Computation:
    """An FMA in f32. op_sel_hi says which sources are f16, and op_sel which halves those are."""
    result, *sources = statement.operands
    types = tuple(_F16 if half else _F32 for half in statement.take("op_sel_hi", (0, 0, 0)))
    halves = zip(sources, types, statement.take("op_sel", (0, 0, 0)), strict=True)
    sources = [replace(source, high=bool(high) and type == _F16) for source, type, high in halves]
    target = _F32 if statement.opcode == "v_fma_mix_f32" else _F16
    row = Row(types, (target,), lambda *terms: fused(*terms).astype(np.float32))
    result = replace(result, high=statement.opcode == "v_fma_mixhi_f16")
    return bind(row, [result], sources, Modifiers(clamp=bool(statement.take("clamp"))), chip)


def _matrix(statement: Statement, chip: Chip) -> Instruction:
    """It reads and writes every lane, whatever EXEC says."""
    if not (found := matrix.find(chip.arch, statement.opcode, statement.modifiers)):
        raise Unsupported(f"the opcode {' with '.join([statement.opcode, *statement.modifiers])}")
    statement.modifiers.clear()
    result, a, b, c, *scales = operands = statement.operands
    readers = [_registers(each) for each in (a, b, result, *scales)]
    readers.insert(2, _registers(c, result.count, found.c_bits))

    def run(wave: Wave) -> None:
        by_wave = zip(*(np.hsplit(read(wave), wave.shape.waves) for read in readers), strict=True)
        try:
            sums = [found.run(a, b, c, old, tuple(scales), wave.bias) for a, b, c, old, *scales in by_wave]
        except ValueError as undefined:
            raise Fault(Kind.CRASH, f"has no defined result: {undefined}") from None
        wave.vector[result.first : result.first + result.count] = np.hstack(sums)

    return Instruction(run, registers.of(*operands))


def _registers(operand: Operand, count: int = 1, element_bits: int = 32) -> Read:
    """A row for each register. A constant stands for every element of `count` registers."""
    if operand.modified:
        raise Unsupported("neg or abs around a matrix")
    if operand.place is Place.VECTOR:
        return lambda wave: wave.vector[operand.first : operand.first + operand.count]
    if operand.place is Place.SCALAR:
        return values.then(values.bits_reader(operand, B32), np.atleast_2d)
    if element_bits == 16 and isinstance(operand.value, float):
        raise Unsupported("a floating-point constant for 16-bit sums")
    element = values.constant(operand, Type("f", element_bits)) % 2**element_bits
    words: Array = np.full(count * 32 // element_bits, element, values.dtype("u", element_bits)).view(np.uint32)
    return lambda wave: words[:, None].repeat(wave.shape.width, 1)
