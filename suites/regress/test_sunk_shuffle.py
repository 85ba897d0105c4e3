"""A shuffle whose result only some lanes use. The others must still take part, and lend their values.

Intel's CPU runtime has given 0 to the lanes that read from one which stores nothing. No public report of it is known.
"""

import numpy as np

from lanewise import InOut, assert_exact
from lanewise.cases import cases
from lanewise.kernels import regress
from lanewise.kernels.inputs.lanes import payloads
from lanewise.kernels.types import F32, S16, U32, U64
from lanewise.kernels.warp import SIZES


@cases(
    regress.stored_by_some,
    op=("idx", "xor", "down"),
    type=(S16, U32, U64, F32),
    size=SIZES,
    level=("default", "off"),
    standard=lambda case: case.type is U32 and (case.size == 32 or case.op == "idx"),
)
def test_stored_by_some(device, rng, case):
    """Every lane reads from the last."""
    x, lane, last = payloads(rng, case.type, (1, case.size))[0], np.arange(case.size, dtype=np.int32), case.size - 1
    operands = {"idx": np.full_like(lane, last), "xor": lane ^ last, "down": last - lane}[case.op]
    (y,) = device.launch(case.kernel, x, operands, InOut(x[::-1]), threads=case.size)
    assert_exact(y, np.where(lane < last, x[last], x[0]))
