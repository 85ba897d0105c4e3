"""The masks of the lanes below and above one's own: stored, counted, and as a rank among a ballot's lanes.

Intel's CPU runtime has got them wrong at sub-group size 64. No public report of it is known. Their values are fixed by
https://registry.khronos.org/OpenCL/specs/3.0-unified/html/OpenCL_Ext.html#cl_khr_subgroup_ballot

Not assumed: what they are inside a branch.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import regress
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.template import LEVELS
from lanewise.kernels.warp import SIZES, Grid
from lanewise.oracles.lanes import as_mask

RELATIONS = {"lt": np.less, "le": np.less_equal, "eq": np.equal, "ge": np.greater_equal, "gt": np.greater}


@cases(
    regress.lane_mask_use,
    size=SIZES,
    which=RELATIONS,
    use=("stored", "counted", "ranked"),
    level=LEVELS,
    smoke=lambda case: (case.size, case.which, case.use, case.level) == (64, "gt", "stored", "default"),
    standard=lambda case: case.size >= 32 and case.level == "default" and case.use != "counted",
)
def test_lane_mask(device, rng, case):
    grid, lane = Grid.of(rng, case.size, sub_groups=2 * case.size + 6), np.arange(case.size)
    votes = inputs.votes(rng, grid.shape)
    (y,) = grid.launch(device, case.kernel, votes, Out(grid.shape, np.uint64))
    members = RELATIONS[case.which](lane, lane[:, None]) & ((votes != 0) | (case.use != "ranked"))[..., None, :]
    assert_exact(y, as_mask(members) if case.use == "stored" else members.sum(-1, dtype=np.uint64))
