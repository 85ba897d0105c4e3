"""A cooperative GEMM in SYCL C++, through shared memory, whose lanes pass A round by broadcast.

It is right only at the size that its `sub_group_size` property asks for. Its sums are chains of fma in the order of
k, so every bit is known.

Not assumed: that the compiler would choose that size unasked; the contents of shared memory.
"""

from lanewise.cases import cases
from lanewise.kernels import gemm, sycl
from lanewise.kernels.atoms import FMA
from lanewise.kernels.types import F16, TF32
from lanewise.suites.gemm.test_cooperative import INPUTS


@cases(
    sycl.Gemm,
    atom=[atom for atom in FMA if atom.lanes in sycl.SIZES and atom.a is not TF32],
    shape=("128x128x16", "67x13x11", "100x72x150"),
    **INPUTS,
    smoke=lambda case: (case.atom.a, case.atom.lanes) == (F16, 16),
    standard=lambda case: case.atom.lanes == 16 or case.atom.a is F16,
)
def test_gemm(device, rng, case):
    gemm.check_gemm(device, rng, case.kernel, case.inputs)
