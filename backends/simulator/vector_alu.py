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
# On CDNA, a 16-bit result clears the upper half of its register, except in these. The guide has v_mac, v_madak and
# v_madmk clear it too, but LLVM's zeroesHigh16BitsOfDest, which comes from experiments, does not.
_KEEPS_OTHER_HALF = re.compile(
    r"v_((mad|fma)([am]k)?|f?mac|div_fixup|m..3|bitop3|ashr_pk|cvt_pk|cvt_scalef32)_(?!legacy).*|v_(add|sub)_i16"
)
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
    how, selectors = _modifiers(statement, chip), [*statement.take("op_sel", ())]
    if statement.sdwa:
        how = _with_sdwa(how, statement)
    elif row.sources[0].bits == 8:
        how = replace(how, source_fields=(_byte(statement.take("byte_sel") or _number(selectors[:2])),))
        selectors[:2] = 0, 0
    elif row.results[0].bits == 8:
        how = replace(how, result_field=_byte(_number(selectors[2:])), unused="UNUSED_PRESERVE")
        selectors[2:] = ()
    # There is a selector for each source, and a last one for the result.
    sources[: len(selectors)] = map(_half, sources, selectors)
    if len(selectors) > len(sources):
        results[0] = _half(results[0], selectors[-1])
    return bind(row, results, sources, how, chip)


def _modifiers(statement: Statement, chip: Chip) -> Modifiers:
    return Modifiers(
        clamp=bool(statement.take("clamp")),
        factor=statement.take("mul", 1) / statement.take("div", 1),
        dpp=Dpp.of(statement, chip) if statement.dpp else None,
        keeps_other_half=chip.generation > 9 or bool(_KEEPS_OTHER_HALF.fullmatch(statement.opcode)),
    )


def _with_sdwa(how: Modifiers, statement: Statement) -> Modifiers:
    sources = tuple(_FIELDS[statement.take(name)] for name in ("src0_sel", "src1_sel") if name in statement.modifiers)
    result, unused = _FIELDS.get(statement.take("dst_sel")), statement.take("dst_unused", how.unused)
    return replace(how, source_fields=sources, result_field=result, unused=unused)


def _number(bits: Sequence[int]) -> int:
    return sum(bit << place for place, bit in enumerate(bits))


def _byte(index: int) -> Field:
    return _FIELDS[f"BYTE_{index}"]


def _half(operand: Operand, high: int) -> Operand:
    if high and operand.place in (Place.INLINE, Place.LITERAL):
        raise Unsupported("the upper half of a constant")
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

    if row.unwritten and sources[0].place is Place.INLINE:  # v_pk_fmac_f16, whose generations differ
        raise Unsupported("the meaning of an inline constant in that place")
    if row.results[0].kind != "f" and any(map(any, negated)):
        raise Unsupported("neg on an integer")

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
    # The guides round to f32 and then to f16. AMD's own emulator rounds once.
    row = Row(types, (target,), lambda *terms: fused(*terms).astype(np.float32), rival=fused)
    result = replace(result, high=statement.opcode == "v_fma_mixhi_f16")
    return bind(row, [result], sources, replace(_modifiers(statement, chip), keeps_other_half=True), chip)


def _matrix(statement: Statement, chip: Chip) -> Instruction:
    """It reads and writes every lane, whatever EXEC says."""
    if not (found := matrix.find(chip.arch, statement.opcode, statement.modifiers)):
        raise Unsupported(f"the opcode {' with '.join([statement.opcode, *statement.modifiers])}")
    statement.modifiers.clear()
    result, a, b, c, *scales = operands = statement.operands
    readers = [_registers(each) for each in (a, b, result, *scales)]
    readers.insert(2, _registers(c, result.count, Type("p" if found.atom.c.name == "bf16" else "f", found.c_bits)))

    def run(wave: Wave) -> None:
        by_wave = zip(*(np.hsplit(read(wave), wave.shape.waves) for read in readers), strict=True)
        try:
            sums = [found.run(a, b, c, old, tuple(scales), wave.bias) for a, b, c, old, *scales in by_wave]
        except ValueError as undefined:
            raise Fault(Kind.CRASH, f"has no defined result: {undefined}") from None
        wave.vector[result.first : result.first + result.count] = np.hstack(sums)

    return Instruction(run, registers.of(*operands))


def _registers(operand: Operand, count: int = 1, element: Type = B32) -> Read:
    """A row for each register. A constant stands for every element of `count` registers."""
    if operand.modified:
        raise Unsupported("neg or abs around a matrix")
    if operand.place is Place.VECTOR:
        return lambda wave: wave.vector[operand.first : operand.first + operand.count]
    if operand.place is Place.SCALAR:
        return values.then(values.bits_reader(operand, B32), np.atleast_2d)
    bits = values.constant(operand, element) % 2**element.bits
    words: Array = np.full(count * 32 // element.bits, bits, values.dtype("u", element.bits)).view(np.uint32)
    return lambda wave: words[:, None].repeat(wave.shape.width, 1)
