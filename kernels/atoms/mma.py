"""Every dense `mma.sync` from sm_70 to sm_90. PTX ISA, "Warp Level Matrix Multiply-Accumulate Instructions"."""

from lanewise.kernels.atoms.nvidia import FP8_PAIRS, INT4_PAIRS, INT8_PAIRS, QUADS, ROUNDINGS, dotted, nvidia_atom
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import B1, BF16, F16, F32, F64, S32, TF32, Type
from lanewise.layout import Layout


def layout_of_b(k: int, type: Type) -> Layout:
    """A quad holds a column. Its lanes take turns along k, a register each."""
    packed = max(1, 32 // type.bits)
    return Layout((QUADS, (packed, k // (4 * packed))), ((packed * 8, 1), (8, 4 * packed * 8)))


def _mma(
    m: int,
    k: int,
    a: Type,
    b: Type,
    c: Type,
    arch: int,
    *,
    ptx: str | None = None,
    saturates: bool = False,
    product: str = "multiply",
    rounding: str = "rn",
) -> Atom:
    """A quad holds a row of A and of C, and a column of B. Its lanes take turns along k, a register each."""
    packed = max(1, 32 // a.bits)
    turns = k // (4 * packed)
    of_a = Layout((QUADS, (packed, m // 8, turns)), ((packed, k), (1, 8 * k, 4 * packed)))
    of_c = Layout((QUADS, (2, m // 8)), ((2, 8), (1, 64)))
    shape, limit = f"m{m}n8k{k}", "satfinite" * saturates
    popc, mode = f"{product}.popc" * (a is B1), rounding * (rounding != "rn")
    return nvidia_atom(
        name=dotted("mma", shape, c, a, b, limit, product * (a is B1), mode),
        family="mma",
        instruction=dotted("mma.sync.aligned", shape, "row.col", limit, c, a, b, c, popc, mode),
        m=m,
        n=8,
        k=k,
        a=a,
        b=b,
        c=c,
        d=c,
        layouts=(of_a, layout_of_b(k, b), of_c, of_c),
        saturates=saturates,
        product=product,
        rounding=rounding,
        min_arch=f"sm_{arch}",
        min_ptx=ptx,
    )


# Volta's m8n8k4 computes four products. A lane is (its place in a quad, the product, the upper half or not).
_OCTETS = (4, 4, 2)
_VOLTA_A = {"row": Layout((_OCTETS, 4), ((4, 32, 16), 1)), "col": Layout((_OCTETS, 4), ((1, 32, 16), 4))}
_VOLTA_B = {"row": Layout((_OCTETS, 4), ((8, 32, 4), 1)), "col": Layout((_OCTETS, 4), ((1, 32, 4), 8))}
_VOLTA_C = {
    F16: Layout((_OCTETS, 8), ((8, 64, 32), 1)),
    F32: Layout((((2, 2), 4, 2), (2, 2, 2)), (((8, 2), 64, 32), (1, 16, 4))),
}


def _volta(order_a: str, order_b: str, d: Type, c: Type) -> Atom:
    return nvidia_atom(
        name=dotted("mma.m8n8k4", order_a, order_b, d, F16, F16, c if c is not d else ""),
        family="mma",
        instruction=dotted("mma.sync.aligned.m8n8k4", order_a, order_b, d, F16, F16, c),
        m=8,
        n=8,
        k=4,
        a=F16,
        b=F16,
        c=c,
        d=d,
        layouts=(_VOLTA_A[order_a], _VOLTA_B[order_b], _VOLTA_C[c], _VOLTA_C[d]),
        blocks=4,
        min_arch="sm_70",
    )


def _integers(m: int, k: int, pairs: tuple[tuple[Type, ...], ...], arch: int) -> list[Atom]:
    return [_mma(m, k, a, b, S32, arch, saturates=saturates) for a, b in pairs for saturates in (False, True)]


_SM70 = [_volta(a, b, d, c) for a in _VOLTA_A for b in _VOLTA_B for d, c in ((F16, F16), (F32, F16), (F32, F32))]
_SM75 = [
    *(_mma(16, 8, F16, F16, c, 75) for c in (F16, F32)),
    *_integers(8, 16, INT8_PAIRS, 75),
    *_integers(8, 32, INT4_PAIRS, 75),
    _mma(8, 128, B1, B1, S32, 75, product="xor"),
]
_SM80 = [
    *(_mma(16, 16, F16, F16, c, 80) for c in (F16, F32)),
    *(_mma(16, k, BF16, BF16, F32, 80) for k in (8, 16)),
    *(_mma(16, k, TF32, TF32, F32, 80) for k in (4, 8)),
    *(_mma(8, 4, F64, F64, F64, 80, rounding=rounding) for rounding in ROUNDINGS),
    *(atom for k in (16, 32) for atom in _integers(16, k, INT8_PAIRS, 80)),
    *(atom for k in (32, 64) for atom in _integers(16, k, INT4_PAIRS, 80)),
    _mma(8, 128, B1, B1, S32, 80, product="and"),
    *(_mma(16, k, B1, B1, S32, 80, product=product) for k in (128, 256) for product in ("xor", "and")),
]
_SM89 = [
    _mma(16, k, a, b, c, 89, ptx="8.4" if (k, c) == (32, F32) else "8.7")
    for k in (16, 32)
    for c in (F16, F32)
    for a, b in FP8_PAIRS
]
_SM90 = [_mma(16, k, F64, F64, F64, 90, rounding=rounding) for k in (4, 8, 16) for rounding in ROUNDINGS]

MMA = (*_SM70, *_SM75, *_SM80, *_SM89, *_SM90)
