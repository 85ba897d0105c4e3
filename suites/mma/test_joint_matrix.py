"""SYCL's joint_matrix_mad, between plain loads and a store, in each shape and type of DPAS that it offers.

Exact inputs must give the exact answer, with integer sums wrapping, and others one within the derived bound.
The CPU device imitates the extension, and its results say `emulated`.

Not assumed: the order or rounding of the additions; that subnormals are kept; that B may be anything but packed,
or for tf32 row-major; that it works at any sub-group size but the device's least.
"""

from lanewise.cases import cases
from lanewise.kernels import joint_matrix, mma
from lanewise.kernels.inputs.matrices import suits
from lanewise.kernels.types import BF16


@cases(
    joint_matrix.Multiply,
    atom=joint_matrix.MULTIPLIED,
    inputs=("exact", "one_hot", "ordinary"),
    where=lambda case: suits(case.inputs, case.atom),
    smoke=lambda case: (case.atom.m, case.atom.a, case.inputs) == (8, BF16, "exact"),
    standard=lambda case: case.atom.m == 8 or case.atom.a is BF16,
)
def test_multiply(device, rng, case):
    mma.check_atom(device, rng, case.kernel, case.inputs, 1024)
