"""`nvcuda::wmma`: every shape and type, with loads and stores in both orders, and chained along K.

Exact inputs must give the exact answer, and others one within the derived bound and, where the atom has a model,
its very bits.

Not assumed: which lane holds which element, or the contents of the gaps between a matrix's lines.
"""

from lanewise.cases import cases
from lanewise.kernels.inputs.matrices import suits
from lanewise.kernels.judge import judge_gemm
from lanewise.kernels.library import wmma
from lanewise.kernels.mma import chip


@cases(
    wmma.gemm,
    atom=wmma.ATOMS,
    orders=("rcrr", "crcc"),
    inputs=("exact", "at_the_limits", "ordinary"),
    where=lambda case: suits(case.inputs, case.atom),
    standard=lambda case: case.atom.m == case.atom.n and case.atom.c is case.atom.d and case.orders == "rcrr",
)
def test_gemm(device, rng, case):
    operands = case.kernel.operands(rng, case.inputs)
    judge_gemm(case.atom, chip(device), case.inputs, operands, None, case.kernel.multiply(device, operands))
