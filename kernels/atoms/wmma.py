"""The `wmma` instructions that joint_matrix lowers to. PTX ISA, "Matrix multiply-accumulate operation using wmma".

PTX leaves their fragments' layouts unspecified, so these are judged through their own loads and stores.
"""

from lanewise.kernels.atoms.nvidia import ROUNDINGS, dotted, nvidia_atom
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import BF16, F16, F32, F64, S8, S32, TF32, U8, Type

_SHAPES = ((16, 16, 16), (8, 32, 16), (32, 8, 16))


def _wmma(
    shape: tuple[int, int, int], a: Type, c: Type, d: Type, arch: int, *, saturates: bool = False, rounding: str = "rn"
) -> Atom:
    m, n, k = shape
    size, limit, mode = f"m{m}n{n}k{k}", "satfinite" * saturates, rounding * (rounding != "rn")
    return nvidia_atom(
        name=dotted("wmma", size, d, a, a, c if c is not d else "", limit, mode),
        family="wmma",
        instruction=dotted("wmma.mma.sync.aligned.ALAYOUT.BLAYOUT", size, mode, d, *[a, a] * (a is not F16), c, limit),
        m=m,
        n=n,
        k=k,
        a=a,
        b=a,
        c=c,
        d=d,
        saturates=saturates,
        rounding=rounding,
        min_arch=f"sm_{arch}",
    )


def registers(atom: Atom) -> dict[str, int]:
    """In each lane's fragment of each operand. Those of f16 A and B are always 8, with elements repeated."""

    def spread(elements: int, type: Type) -> int:
        return elements * min(type.bits, 32) // (32 * 32)

    a, b = (8, 8) if atom.a is F16 else (spread(atom.m * atom.k, atom.a), spread(atom.k * atom.n, atom.b))
    return {"a": a, "b": b, "c": spread(atom.m * atom.n, atom.c), "d": spread(atom.m * atom.n, atom.d)}


WMMA = (
    *(_wmma(shape, F16, c, d, 70) for shape in _SHAPES for d in (F16, F32) for c in (F16, F32)),
    *(_wmma(shape, a, S32, S32, 72, saturates=limit) for shape in _SHAPES for a in (S8, U8) for limit in (False, True)),
    *(_wmma(shape, BF16, F32, F32, 80) for shape in _SHAPES),
    _wmma((16, 16, 8), TF32, F32, F32, 80),
    *(_wmma((8, 8, 4), F64, F64, F64, 80, rounding=rounding) for rounding in ROUNDINGS),
)
