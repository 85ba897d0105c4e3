"""Every dense MFMA of CDNA2 to CDNA4, and every dense WMMA of RDNA3 and RDNA4 at HIP's wave size there, 32.

From each architecture's ISA guide: "Matrix Arithmetic Instructions", and "Wave Matrix Multiply Accumulate".
"""

import re
from dataclasses import dataclass, replace
from itertools import product

from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import (
    BF16,
    E2M1,
    E2M3,
    E3M2,
    E4M3,
    E4M3FNUZ,
    E5M2,
    E5M2FNUZ,
    F16,
    F32,
    F64,
    S4,
    S8,
    S32,
    TF32,
    U4,
    U8,
    Type,
)
from lanewise.layout import Layout
from lanewise.model.capabilities import Needs
from lanewise.oracles.matrices import FP8_SUM_BITS

# The first of each line names its atoms. Later lines drop instructions and move elements, so none includes another.
CDNA2, CDNA3, CDNA4 = ("gfx90a",), ("gfx942",), ("gfx950",)
RDNA3, RDNA4 = ("gfx1100", "gfx1101", "gfx1102", "gfx1151"), ("gfx1201", "gfx1200")
F8F6F4 = (E4M3, E5M2, E2M3, E3M2, E2M1)  # as CBSZ numbers the formats of A, and BLGP those of B
SCALE_BLOCK = 32  # the elements along k that share a scale, in the scaled forms of the f8f6f4 instructions
_ON_THE_HOST = Needs(backends=("host",))
_SPELT = {S32: "i32", S8: "i8", TF32: "xf32", E4M3: "fp8", E5M2: "bf8", E4M3FNUZ: "fp8", E5M2FNUZ: "bf8"}

# A run of lanes or of values, fastest first: how many, the index that they count, and by what step.
Run = tuple[int, str, int]


@dataclass(frozen=True, kw_only=True)
class AmdAtom(Atom):
    """An MFMA or WMMA instruction, with the compiler builtin that issues it."""

    builtin: str  # what follows __builtin_amdgcn_
    # The modifiers that tell this atom from the others of its instruction, as LLVM names them. Those at 0 are left out.
    modifiers: tuple[tuple[str, int | tuple[int, ...]], ...] = ()

    @property
    def mnemonic(self) -> str:
        """The instruction without its modifiers."""
        return self.instruction.split()[0]

    @property
    def formats(self) -> tuple[int, int] | None:
        """The numbers of A's and B's formats, if the instruction takes several."""
        return (F8F6F4.index(self.a), F8F6F4.index(self.b)) if self.mnemonic.endswith("f8f6f4") else None

    @property
    def precision(self) -> int:
        """CDNA4 is reported to keep about 15 bits when it adds fp8 products, and AMD names no number."""
        return FP8_SUM_BITS if self.hardware.archs == CDNA4 and self.a in F8F6F4 else super().precision


def _spelt(type: Type) -> str:
    return _SPELT.get(type, type.name)


def _layout(lanes: list[Run], values: list[Run], **units: int) -> Layout:
    """`units` says how far apart, in row-major order, the neighbours along each index lie."""
    modes = [[(size, units[index] * step) for size, index, step in runs if size > 1] for runs in (lanes, values)]
    shape, stride = zip(*(zip(*(mode or [(1, 0)]), strict=True) for mode in modes), strict=True)
    return Layout(shape, stride)


def _layouts(
    m: int, k: int, factors: tuple[list[Run], list[Run]], sums: tuple[list[Run], list[Run]]
) -> tuple[Layout, Layout, Layout, Layout]:
    """N is always M, and B is dealt as A's transpose is: a `line` is a row of A or a column of B."""
    of_a = _layout(*factors, block=m * k, line=k, k=1, copy=0)
    of_b = _layout(*factors, block=m * k, line=1, k=m, copy=0)
    of_c = _layout(*sums, block=m * m, row=m, column=1)
    return of_a, of_b, of_c, of_c


def _mfma_layouts(m: int, k: int, blocks: int, c: Type) -> tuple[Layout, Layout, Layout, Layout]:
    teams = 64 // (m * blocks)  # of lanes, which share k out
    factors = [(m, "line", 1), (blocks, "block", 1), (teams, "k", k // teams)], [(k // teams, "k", 1)]
    if c is F64:  # a register holds four rows
        return _layouts(m, k, factors, ([(m, "column", 1), (blocks, "block", 1), (4, "row", 1)], [(m // 4, "row", 4)]))
    # A lane holds strips of four rows. They go to the lanes first, and what is left over to further registers.
    strips = min(m // 4, 64 // m)
    abreast = 64 // (m * strips)
    lanes = [(m, "column", 1), (strips, "row", 4), (abreast, "block", 1)]
    values = [(4, "row", 1), (m // (4 * strips), "row", 4 * strips), (blocks // abreast, "block", abreast)]
    return _layouts(m, k, factors, (lanes, values))


def _mfma(archs: tuple[str, ...], m: int, k: int, blocks: int, a: Type, b: Type) -> AmdAtom:
    c = S32 if a.is_integer else F64 if a is F64 else F32
    stem = f"mfma_{_spelt(c)}_{m}x{m}x{k}"
    inputs = f"{_spelt(a)}_{_spelt(b)}" if a.bits == 8 and not a.is_integer else _spelt(a)
    per_lane = m * k * blocks // 64
    # CDNA3 renamed the instructions, but the builtins that it shares with CDNA2 kept their names.
    newer_than_cdna2 = a is TF32 or per_lane >= 8
    builtin = stem + "_" * newer_than_cdna2 + inputs + "_1k" * (a is BF16 and per_lane == 4)
    name = builtin if archs is CDNA2 else f"{stem}{f'_{blocks}b' * (blocks > 1)}_{inputs}"
    return AmdAtom(
        name=f"{archs[0]}.{name}",
        vendor="amd",
        family="mfma",
        instruction=f"v_{name}",
        builtin=builtin,
        opcode=f"v_{name}",
        m=m,
        n=m,
        k=k,
        a=a,
        b=b,
        c=c,
        d=c,
        lanes=64,
        blocks=blocks,
        layouts=_mfma_layouts(m, k, blocks, c),
        dialects=("hip",),
        hardware=Needs(archs=archs),
        imitation=_ON_THE_HOST,
        flushes=archs is CDNA2 and a.bits == 16,
    )


def _mfmas(archs: tuple[str, ...], a: Type, b: Type, per_lane: int, *, multi_block: bool = True) -> list[AmdAtom]:
    """Each shape in which a lane brings that many elements of A."""
    shapes = [(32, 1), (16, 1), *[(32, 2), (16, 4), (4, 16)] * multi_block]
    return [_mfma(archs, m, 64 * per_lane // (m * blocks), blocks, a, b) for m, blocks in shapes]


def _f8f6f4(m: int, a: Type, b: Type) -> AmdAtom:
    """A lane brings 32 elements: in a row along k, or for fp8 in two rows of 16 (CDNA4 guide, 7.1.5.1)."""
    teams = 64 // m
    plain = _mfma(CDNA4, m, 32 * teams, 1, E4M3, E4M3)

    def layouts(type: Type) -> tuple[Layout, Layout, Layout, Layout]:
        turn = 16 if type.bits == 8 else 32
        factors = [(m, "line", 1), (teams, "k", turn)], [(turn, "k", 1), (32 // turn, "k", turn * teams)]
        return _layouts(m, plain.k, factors, ([], []))  # C and D are as in any MFMA

    shape = f"f32_{m}x{m}x{plain.k}_f8f6f4"
    modifiers = tuple((name, F8F6F4.index(type)) for name, type in (("cbsz", a), ("blgp", b)) if type is not E4M3)
    instruction = f"v_mfma_{shape}" + "".join(f" {name}:{number}" for name, number in modifiers)
    return replace(
        plain,
        name=f"{CDNA4[0]}.mfma_{shape}.{a}.{b}",
        instruction=instruction,
        builtin=f"mfma_scale_{shape}",  # the only one: with constant scales of 0, LLVM makes it the unscaled form
        opcode=instruction,
        modifiers=modifiers,
        a=a,
        b=b,
        layouts=(layouts(a)[0], layouts(b)[1], *plain.layouts[2:]),
    )


def _on_all_cdnas(archs: tuple[str, ...]) -> list[AmdAtom]:
    return [
        *_mfmas(archs, F32, F32, 1),
        *_mfmas(archs, F16, F16, 4),
        *_mfmas(archs, BF16, BF16, 4),
        *(_mfma(archs, m, 4, blocks, S8, S8) for m, blocks in ((32, 2), (16, 4), (4, 16))),
        *(_mfma(archs, m, 4, blocks, F64, F64) for m, blocks in ((16, 1), (4, 4))),
    ]


def _wmma_layouts(archs: tuple[str, ...], k: int, a: Type) -> tuple[Layout, Layout, Layout, Layout]:
    if archs is RDNA3:  # each half of the wave has all of A and B, and every other row of C
        factors = [(16, "line", 1), (2, "copy", 1)], [(k, "k", 1)]
        return _layouts(16, k, factors, ([(16, "column", 1), (2, "row", 1)], [(8, "row", 2)]))
    turn = min(k // 2, 64 // a.bits)  # the halves take turns along k, at most two registers each
    factors = [(16, "line", 1), (2, "k", turn)], [(turn, "k", 1), (k // (2 * turn), "k", 2 * turn)]
    return _layouts(16, k, factors, ([(16, "column", 1), (2, "row", 8)], [(8, "row", 1)]))


def _wmma(archs: tuple[str, ...], a: Type, b: Type, c: Type, k: int = 16, *, saturates: bool = False) -> AmdAtom:
    inputs = f"iu{a.bits}" if a.is_integer else f"{_spelt(a)}_{_spelt(b)}" if a.bits == 8 else _spelt(a)
    name = f"wmma_{_spelt(c)}_16x16x{k}_{inputs}"
    # One instruction serves all the integer forms: its NEG bits say which factors are signed.
    signed = a.is_integer and (a.is_signed or b.is_signed)
    instruction = f"v_{name}" + f" neg_lo:[{a.is_signed:d},{b.is_signed:d},0]" * signed + " clamp" * saturates
    return AmdAtom(
        name=f"{archs[0]}.{name}" + f".{a}.{b}" * a.is_integer + ".clamp" * saturates,
        vendor="amd",
        family="amd_wmma",
        instruction=instruction,
        builtin=f"{name}_w32" + "_gfx12" * (archs is RDNA4),
        opcode=re.escape(instruction),
        modifiers=(("neg_lo", (int(a.is_signed), int(b.is_signed), 0)),) * signed + (("clamp", 1),) * saturates,
        m=16,
        n=16,
        k=k,
        a=a,
        b=b,
        c=c,
        d=c,
        lanes=32,
        layouts=_wmma_layouts(archs, k, a),
        packs_sums=archs is RDNA4,
        saturates=saturates,
        dialects=("hip",),
        hardware=Needs(archs=archs),
        imitation=_ON_THE_HOST,
    )


def _integer_wmmas(archs: tuple[str, ...], types: tuple[Type, Type], k: int) -> list[AmdAtom]:
    return [_wmma(archs, a, b, S32, k, saturates=clamp) for a, b, clamp in product(types, types, (False, True))]


def _on_both_rdnas(archs: tuple[str, ...]) -> list[AmdAtom]:
    return [
        *(_wmma(archs, a, a, c) for a in (F16, BF16) for c in (F32, a)),
        *_integer_wmmas(archs, (S8, U8), 16),
        *_integer_wmmas(archs, (S4, U4), 16),
    ]


AMD = (
    *_on_all_cdnas(CDNA2),
    *_mfmas(CDNA2, S8, S8, 4, multi_block=False),
    *_mfmas(CDNA2, BF16, BF16, 2),
    *_on_all_cdnas(CDNA3),
    *_mfmas(CDNA3, S8, S8, 8, multi_block=False),
    *_mfmas(CDNA3, TF32, TF32, 2, multi_block=False),
    *(atom for a, b in product((E4M3FNUZ, E5M2FNUZ), repeat=2) for atom in _mfmas(CDNA3, a, b, 8, multi_block=False)),
    *_on_both_rdnas(RDNA3),
    *_on_both_rdnas(RDNA4),
    *_integer_wmmas(RDNA4, (S4, U4), 32),
    *(_wmma(RDNA4, a, b, F32) for a, b in product((E4M3, E5M2), repeat=2)),
    *_on_all_cdnas(CDNA4),
    *_mfmas(CDNA4, S8, S8, 8, multi_block=False),
    *(atom for a, b in product((E4M3, E5M2), repeat=2) for atom in _mfmas(CDNA4, a, b, 8, multi_block=False)),
    *(atom for a in (F16, BF16, S8) for atom in _mfmas(CDNA4, a, a, 128 // a.bits, multi_block=False)),
    *(_f8f6f4(m, a, b) for m, a, b in product((32, 16), F8F6F4, F8F6F4)),
)


def is_representative(atom: Atom) -> bool:
    """Of the 25 pairs of formats in an f8f6f4 instruction, five stand for all, with each format as A and as B."""
    if not isinstance(atom, AmdAtom) or not atom.formats:
        return True
    a, b = atom.formats
    return b == (a if atom.m == 16 else (a + 2) % len(F8F6F4))
