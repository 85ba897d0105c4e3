"""match_any, and match_all with its predicate, on keys that differ in a single bit, each in turn.

Not assumed: whether NaN matches NaN, or -0 matches 0. CUDA compares bits, and HIP compares values.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import warp
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.types import F32, F64, LONG, S32, S64, U32, U64, ULONG
from lanewise.kernels.warp import LANES, SIZES, Grid
from lanewise.oracles import lanes as oracle

AXES = {
    "type": (S32, U32, S64, U64, LONG, ULONG, F32, F64),
    "size": SIZES,
    "lanes": LANES,
    "smoke": lambda case: case.type is U64 and case.lanes in ("full", "divergent"),
    "standard": lambda case: case.size >= 32 or case.type in (S32, F64),
}


@cases(warp.match_any, **AXES)
def test_match_any(device, rng, case):
    grid = Grid.of(rng, case.size, case.lanes, sub_groups=2 * case.size + 6 + case.type.bits)
    keys = inputs.keys(rng, case.type, grid.shape)
    (y,) = grid.launch(device, case.kernel, grid.masks, keys, Out(grid.shape, np.uint64))
    assert_exact(y, oracle.match_any(keys, grid.teams))


@cases(warp.match_all, **AXES)
def test_match_all(device, rng, case):
    grid = Grid.of(rng, case.size, case.lanes, sub_groups=2 * case.size + 6 + case.type.bits)
    keys = inputs.keys(rng, case.type, grid.shape)
    outputs = Out(grid.shape, np.uint64), Out(grid.shape, np.uint8)
    y, predicates = grid.launch(device, case.kernel, grid.masks, keys, *outputs)
    expected, agree = oracle.match_all(keys, grid.teams)
    assert_exact(y, expected)
    assert_exact(predicates, agree.astype(np.uint8))
