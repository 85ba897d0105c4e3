"""PTX instructions, each with the meaning that the PTX ISA gives it.

A row is one instruction wherever the ISA defines that for all operands. Otherwise it is a block, whose other
instructions keep out or hide what the ISA leaves open. Words after an instruction's types tell its rows apart, as in
"ptx.lop3.b32.0xca".
"""

from lanewise.kernels.operations.ptx import (
    carries,
    comparisons,
    conversions,
    fields,
    float_comparisons,
    floats,
    integers,
    logic,
    moves,
    packed,
    video,
)

_THEMES = (integers, carries, logic, fields, comparisons, moves, packed, video, floats, float_comparisons, conversions)
_PLAIN = {row.name: row for theme in _THEMES for row in theme.rows()}
_PREDICATED = """
    add.s32 add.u64 sub.u32 sub.s16 add.sat.s32 mul.lo.s32 mul.hi.u32 mad.lo.s32 neg.s32 abs.s32 min.s32 max.u32 max.s64
    min.u16 and.b32 or.b32 xor.b32 xor.b64 not.b32 not.b16 shl.b32 shr.s32 shr.u64 shr.u32 prmt.b32 bfe.s32.8.8
    popc.b32 cvt.s8.s32.in32 and.pred xor.pred add.rn.f32 mul.rn.f64 neg.f32 max.f32
""".split()  # noqa: SIM905

PTX = (*_PLAIN.values(), *comparisons.predicated(_PLAIN[f"ptx.{name}"] for name in _PREDICATED))
