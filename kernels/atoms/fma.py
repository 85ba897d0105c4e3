"""Plain multiply-adds as atoms, so that a GEMM written over atoms runs on any device, at any sub-group size."""

from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import F16, F32, F64, S8, S32, Type
from lanewise.layout import Layout


def fma(a: Type, c: Type, lanes: int) -> Atom:
    """Each lane has one element of C, and the elements of A and B that meet in it."""
    n = 1 << (lanes.bit_length() - 1) // 2
    m = lanes // n
    shape = ((n, m), 1)
    layouts = Layout(shape, ((0, 1), 0)), Layout(shape, ((1, 0), 0)), Layout(shape, ((1, n), 0))
    return Atom(f"fma.m{m}n{n}k1.{c}.{a}.{a}", "any", "fma", "fma", m, n, 1, a, a, c, lanes, layouts)


FMA = tuple(
    fma(a, c, lanes) for a, c in ((F16, F32), (F32, F32), (F64, F64), (S8, S32)) for lanes in (4, 8, 16, 32, 64)
)
