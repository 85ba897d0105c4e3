"""Nested int32 min and max with a negated operand, which NVRTC has miscompiled (as in pytorch/pytorch#190973).

Not assumed: anything about negating the least int32, which no input is.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import regress

GROUPS, THREADS = 4, 64
ORACLES = {
    "min_of_negated": lambda x, a, b: np.minimum.reduce([-x, a, b]),
    "max_of_negated": lambda x, a, b: np.maximum.reduce([-x, a, b]),
    "min_with_own_negation": lambda x, a, b: np.minimum(-abs(x), a),
    "max_with_own_negation": lambda x, a, b: np.maximum(abs(x), a),
}


@cases(regress.min_max, form=ORACLES, operands=("memory", "shuffled"), smoke=lambda case: True)
def test_min_max(device, rng, case):
    x, a, b = regress.negatable(rng, (3, GROUPS * THREADS))
    (y,) = device.launch(case.kernel, x, a, b, Out(x.shape, np.int32), groups=GROUPS, threads=THREADS)
    if case.operands == "shuffled":
        a, b = (x[np.arange(x.size) ^ lane_mask] for lane_mask in (1, 2))
    assert_exact(y, ORACLES[case.form](x, a, b))
