"""A 128x128 GEMM that the sub-groups of one group compute together, through shared memory.

Not assumed: the order in which the products are added, nor any sub-group size but the one asked for.
"""

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import matrix
from lanewise.kernels.atoms import ATOMS
from lanewise.kernels.inputs import matrices as inputs
from lanewise.kernels.types import F16, S8
from lanewise.oracles.matrices import exact_product


@cases(
    matrix.cooperative_gemm,
    atom=ATOMS.values(),
    k=(16, 64),
    smoke=lambda case: case.k == 16 and case.atom.a in (F16, S8) and case.atom.lanes >= 16,
)
def test_one_tile(device, rng, case):
    a, b, c = inputs.exact(rng, case.atom, 128, 128, case.k)
    (d,) = device.launch(case.kernel, a, b, c, Out(c.shape, c.dtype), threads=4 * case.atom.lanes)
    assert_exact(d, exact_product(a, b, c))
