"""A tile's elements one by one: fill, apply, and row and column sums by each element's coordinates.

Not assumed: the order of a sum, or whether a multiply and an add are fused; the inputs make all of them exact.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import tile
from lanewise.kernels.tile import SHAPE
from lanewise.kernels.types import F32, F64, S32
from lanewise.kernels.warp import SIZES

ORACLES = {
    "fill": lambda x, filling: np.full_like(x, filling),
    "apply": lambda x, filling: x * filling - x.dtype.type(7),
    "row_sums": lambda x, filling: x.sum(axis=1, dtype=x.dtype),
    "column_sums": lambda x, filling: x.sum(axis=0, dtype=x.dtype),
}


@cases(
    tile.elementwise,
    op=ORACLES,
    type=(S32, F32, F64),
    size=SIZES,
    smoke=lambda case: case.op == "row_sums" and case.type is F32 and case.size >= 32,
    standard=lambda case: case.size == 32 or case.type is F32,
)
def test_elements(device, rng, case):
    x, filling = rng.integers(-(1 << 16), 1 << 16, SHAPE).astype(case.type.dtype), case.type.scalar(rng.integers(2, 99))
    expected = ORACLES[case.op](x, filling)
    (y,) = device.launch(case.kernel, x, filling, Out(expected.shape, x.dtype), threads=case.size)
    assert_exact(y, expected)
