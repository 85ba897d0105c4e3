"""Try an atom before it goes in a table of kernels/atoms/. Run it with `lanewise run test_new_atom.py`.

This one is of the family `fma`, which any device runs. It uses Lanewise's private modules, as a built-in suite does.
"""

from lanewise.cases import cases
from lanewise.kernels import mma
from lanewise.kernels.atoms import Atom
from lanewise.kernels.types import F16, F32
from lanewise.layout import Layout

# A layout maps (lane, value) to an element's place in row-major order. Here a lane is (column, row), and has one value.
LANES = ((16, 2), 1)
OF_A = Layout(LANES, ((0, 1), 0))  # 2x1: the lanes of a row share an element
OF_B = Layout(LANES, ((1, 0), 0))  # 1x16: so do those of a column
OF_C = Layout(LANES, ((1, 16), 0))  # 2x16

WIDE = Atom(
    name="fma.m2n16k1.f32.f16.f16",  # no other atom may have it: a run tells kernels apart by name
    vendor="any",
    family="fma",  # its `multiply` macro is in kernels/templates/atoms/fma.j2
    instruction="fma",
    m=2,
    n=16,
    k=1,
    a=F16,
    b=F16,
    c=F32,
    d=F32,
    lanes=32,
    layouts=(OF_A, OF_B, OF_C, OF_C),
)


@cases(mma.FromRegisters, atom=[WIDE], inputs=("exact", "ordinary", "cancelling"), smoke=lambda case: True)
def test_atom(device, rng, case):
    """The judge knows matrices and not layouts, so a layout that the instruction does not have is a mismatch."""
    mma.check_atom(device, rng, case.kernel, case.inputs, outputs=1024)
