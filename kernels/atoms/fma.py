"""Plain multiply-adds as atoms, so that a GEMM written over atoms runs on any device, at any sub-group size."""

from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import BF16, F16, F32, F64, S8, S32, TF32, Type
from lanewise.layout import Layout


def fma(a: Type, c: Type, lanes: int) -> Atom:
    """Each lane has one element of C, and the elements of A and B that meet in it."""
    n = 1 << (lanes.bit_length() - 1) // 2
    m = lanes // n
    shape = ((n, m), 1)
    of_a, of_b, of_c = (Layout(shape, (stride, 0)) for stride in ((0, 1), (1, 0), (1, n)))
    name = f"fma.m{m}n{n}k1.{c}.{a}.{a}"
    return Atom(
        name=name,
        vendor="any",
        family="fma",
        instruction="fma",
        m=m,
        n=n,
        k=1,
        a=a,
        b=a,
        c=c,
        d=c,
        lanes=lanes,
        layouts=(of_a, of_b, of_c, of_c),
    )


_TYPES = ((F16, F32), (BF16, F32), (TF32, F32), (F32, F32), (F64, F64), (S8, S32))
FMA = tuple(fma(a, c, lanes) for a, c in _TYPES for lanes in (4, 8, 16, 32, 64))
