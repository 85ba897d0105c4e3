"""A 128x128 GEMM that the sub-groups of one group compute together, through shared memory.

Not assumed: the order in which the products are added, nor any sub-group size but the one asked for.
"""

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import gemm
from lanewise.kernels.atoms import ATOMS, FMA
from lanewise.kernels.inputs import matrices as inputs
from lanewise.kernels.types import F16, S8
from lanewise.oracles.matrices import exact_product


@cases(
    gemm.cooperative_gemm,
    atom=(ATOMS["mma.m16n8k16.f32.f16.f16"], ATOMS["mma.m16n8k32.s32.s8.s8"], *FMA),
    k=(16, 64),
    smoke=lambda case: case.k == 16 and case.atom.a in (F16, S8) and case.atom.lanes >= 16,
)
def test_one_tile(device, rng, case):
    a, b, c = inputs.exact(inputs.Problem(rng, case.atom, 128, 128, case.k))
    (d,) = device.launch(case.kernel, a, b, c, Out(c.shape, c.dtype), threads=4 * case.atom.lanes)
    assert_exact(d, exact_product(a, b, c))
