"""`griddepcontrol` in a grid that depends on none and has no dependents, where it must let every thread go on.

The machine code must hold the instruction. Not covered: what it orders between two grids, since a launch has only one.
"""

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import specialisation
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.types import U32


@cases(specialisation.grid_dependency, action=("wait", "launch_dependents"))
def test_alone(device, rng, case):
    x = random_bits(rng, U32, (8, 128))
    (y,) = device.launch(case.kernel, x, Out(x.shape, x.dtype), groups=8, threads=128)
    assert_exact(y, x[:, ::-1])
