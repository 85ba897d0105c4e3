"""Single `mma.sync` instructions, on operands whose result is exact.

Not assumed: the order in which the products are added.
"""

from lanewise import Out
from lanewise.cases import cases
from lanewise.checks.compare import check_bits
from lanewise.kernels import matrix
from lanewise.kernels.atoms import MMA
from lanewise.kernels.inputs import matrices as inputs
from lanewise.oracles.matrices import exact_product

GROUPS, SUB_GROUPS = 4, 2


@cases(matrix.single_atom, atom=MMA, smoke=lambda case: True)
def test_exact(device, rng, case):
    atom = case.atom
    a, b, c = inputs.exact(rng, atom, atom.m, atom.n, atom.k, batch=(GROUPS * SUB_GROUPS, atom.blocks))
    (d,) = device.launch(case.kernel, a, b, c, Out(c.shape, c.dtype), groups=GROUPS, threads=SUB_GROUPS * atom.lanes)
    check_bits(d, exact_product(a, b, c), locate=lambda index: atom.fragments["c"].holder(*index[1:]))
