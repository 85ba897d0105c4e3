"""Ballot, any and all, under every kind of mask.

Not assumed: which non-zero value stands for true.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import warp
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.warp import LANES, SIZES, Grid
from lanewise.oracles import lanes as oracle

ORACLES = {"ballot": oracle.ballot, "any": oracle.vote_any, "all": oracle.vote_all}


@cases(warp.vote, op=ORACLES, size=SIZES, lanes=LANES, smoke=lambda case: case.lanes in ("full", "runtime"))
def test_vote(device, rng, case):
    grid = Grid.of(rng, case.size, case.lanes, sub_groups=2 * case.size + 6)
    votes = inputs.votes(rng, grid.shape)
    (y,) = grid.launch(device, case.kernel, grid.masks, votes, Out(grid.shape, np.uint64))
    assert_exact(y, ORACLES[case.op](votes, grid.teams).astype(np.uint64))
