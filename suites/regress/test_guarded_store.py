"""A store under a signed bound on the thread's place, in groups of an odd, required size.

Intel's CPU runtime has miscompiled this (as in intel/llvm#7877).
"""

import numpy as np

from lanewise import InOut, assert_exact
from lanewise.cases import cases
from lanewise.kernels import regress

GROUPS = 2


@cases(regress.guarded_store, group_size=(5,), bound=regress.BOUNDS, smoke=lambda case: True)
def test_guarded_store(device, rng, case):
    """The bound admits the whole of the first group, and the first thread of the second."""
    x = rng.integers(1, 2**31, GROUPS * case.group_size, np.int32)
    (y,) = device.launch(case.kernel, x, InOut(-x), groups=GROUPS, threads=case.group_size)
    assert_exact(y, np.where(np.arange(x.size) <= case.group_size, x, -x))
