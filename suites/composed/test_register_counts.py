"""`setmaxnreg`: one warpgroup hands registers to two others, which fill them. What each held before must survive.

Not assumed: what a new register holds.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import specialisation
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.types import U32


@cases(specialisation.register_counts, fewer=(24, 40, 72, 120), standard=lambda case: case.fewer <= 40)
def test_setmaxnreg(device, rng, case):
    x, early = random_bits(rng, U32, (case.kernel.parameters["live"], 256)), random_bits(rng, U32, 384)
    (y,) = device.launch(case.kernel, x, early, Out(x.shape, x.dtype), threads=384)
    assert_exact(y, x * np.tile(early[:128], 2) + early[128:])
