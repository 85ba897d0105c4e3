"""The numbering of lanes, the active mask, and the masks of the lanes below, at and above one's own.

Not assumed: that in CUDA the lanes of a branch are active together, so there the active mask need only hold
the lane itself and none that did not take the branch. Nor what lane masks are inside a branch, where HIP's
leave out inactive lanes and the others' do not.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import warp
from lanewise.kernels.warp import SIZES, Grid
from lanewise.oracles import lanes as oracle


@cases(warp.numbering, size=SIZES, smoke=lambda case: True)
def test_numbering(device, rng, case):
    """Sub-groups are runs of consecutive threads. OpenCL does not promise it, and every other case relies on it."""
    grid = Grid.of(rng, case.size, sub_groups=6)
    sub_groups, lanes = grid.launch(device, case.kernel, Out(grid.shape, np.int32), Out(grid.shape, np.int32))
    _, expected_sub_groups, expected_lanes = np.indices(grid.shape, np.int32)
    assert_exact(sub_groups, expected_sub_groups)
    assert_exact(lanes, expected_lanes)


@cases(warp.active_mask, size=SIZES, lanes=("full", "sparse", "runtime"), smoke=lambda case: case.lanes == "runtime")
def test_active_mask(device, rng, case):
    grid = Grid.of(rng, case.size, case.lanes)
    (y,) = grid.launch(device, case.kernel, grid.masks, Out(grid.shape, np.uint64))
    expected = oracle.as_mask(oracle.peers(grid.teams))
    if not warp.keeps_lanes_together(device):
        expected &= y | oracle.lane_mask("eq", case.size)
    assert_exact(y, expected)


@cases(warp.lane_mask, which=("lt", "le", "eq", "ge", "gt"), size=SIZES, smoke=lambda case: case.which in ("eq", "gt"))
def test_lane_mask(device, rng, case):
    grid = Grid.of(rng, case.size, sub_groups=6)
    (y,) = grid.launch(device, case.kernel, Out(grid.shape, np.uint64))
    assert_exact(y, np.broadcast_to(oracle.lane_mask(case.which, case.size), grid.shape))
