"""Scans by shuffles: inclusive, exclusive, in segments, and across a group through shared memory.

Not assumed: what test_reductions.py does not.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import composed
from lanewise.kernels.composed import everywhere
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.types import F32, S32, U16, U64
from lanewise.kernels.warp import Grid
from lanewise.oracles import lanes as oracle


@cases(
    composed.scan,
    form=("inclusive", "exclusive", "segmented", "group"),
    op=("add", "max"),
    type=(U16, S32, U64, F32),
    where=lambda case: case.op == "add" or case.type in (S32, F32),
    **everywhere(lambda case: (case.form, case.op, case.type) == ("group", "add", S32)),
)
def test_scan(device, rng, case):
    grid = Grid.of(rng, case.size)
    shape = (grid.shape[0], grid.shape[1] * case.size) if case.form == "group" else grid.shape
    x = rng.permuted(inputs.terms(rng, case.op, case.type, shape), axis=-1)
    heads = (rng.random(shape) < rng.uniform(0, 0.5, (*shape[:-1], 1))).astype(np.int32)
    (y,) = grid.launch(device, case.kernel, x, heads, Out(shape, x.dtype))
    segments = heads.cumsum(-1) * (case.form == "segmented")
    assert_exact(y, oracle.combine(case.op, "exclusive" if case.form == "exclusive" else "inclusive", x, segments))
