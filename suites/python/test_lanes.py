"""Shuffles, votes and matches in numba-cuda, under every kind of mask. Payloads and keys are compared as bits.

numba's shuffles have no width, and take only signed and floating-point words. numba-dpex has none of these.

Not assumed: what a lane reads from one outside its mask; nor whether NaN matches NaN, or -0 matches 0.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import python
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.python import SIZE
from lanewise.kernels.types import F32, F64, S32, S64
from lanewise.kernels.warp import LANES, SHUFFLES, Grid
from lanewise.oracles import lanes as oracle

TYPES = (S32, S64, F32, F64)
VOTES = {"ballot": oracle.ballot, "any": oracle.vote_any, "all": oracle.vote_all}
MATCHES = {
    "any": oracle.match_any,
    "all": lambda keys, teams: oracle.match_all(keys, teams)[0],
    "predicate": lambda keys, teams: oracle.match_all(keys, teams)[1],
}


def check_shuffle(device, rng, case, grid, operands):
    x = inputs.payloads(rng, case.type, grid.shape)
    (y,) = grid.launch(device, case.kernel, grid.masks, x, operands, Out(grid.shape, x.dtype))
    expected, defined = oracle.shuffle(case.op, x, operands, SIZE, grid.teams, clamps=True)
    assert_exact(y, expected, where=defined)


@cases(
    python.shuffle,
    op=SHUFFLES,
    type=TYPES,
    lanes=LANES,
    smoke=lambda case: (case.type, case.lanes) == (F64, "full"),
    standard=lambda case: case.lanes == "full" or case.type in (S32, F64),
)
def test_shuffle(device, rng, case):
    grid = Grid.of(rng, SIZE, case.lanes, sub_groups=SIZE + 6)
    if case.lanes == "full":
        check_shuffle(device, rng, case, grid, inputs.every_operand(rng, grid.shape))
    else:
        check_shuffle(device, rng, case, grid, inputs.operands_to_peers(rng, case.op, SIZE, grid.teams))


@cases(
    python.shuffle,
    op=SHUFFLES,
    type=(S32, F64),
    constant=(0, 1, 5, 16, 31),
    standard=lambda case: case.type is S32,
)
def test_shuffle_by_a_constant(device, rng, case):
    grid = Grid.of(rng, SIZE)
    check_shuffle(device, rng, case, grid, np.full(grid.shape, case.constant, np.int32))


@cases(python.vote, op=VOTES, lanes=LANES, smoke=lambda case: case.op == "ballot" and case.lanes in ("full", "runtime"))
def test_vote(device, rng, case):
    grid = Grid.of(rng, SIZE, case.lanes, sub_groups=2 * SIZE + 6)
    votes = inputs.votes(rng, grid.shape)
    (y,) = grid.launch(device, case.kernel, grid.masks, votes, Out(grid.shape, np.uint32))
    assert_exact(y, VOTES[case.op](votes, grid.teams).astype(np.uint32))


@cases(
    python.match,
    op=MATCHES,
    type=TYPES,
    lanes=LANES,
    smoke=lambda case: (case.op, case.type) == ("any", S64) and case.lanes in ("full", "divergent"),
    standard=lambda case: case.op == "any" or case.lanes in ("full", "runtime"),
)
def test_match(device, rng, case):
    grid = Grid.of(rng, SIZE, case.lanes, sub_groups=2 * SIZE + 6)
    keys = inputs.keys(rng, case.type, grid.shape)
    (y,) = grid.launch(device, case.kernel, grid.masks, keys, Out(grid.shape, np.uint32))
    assert_exact(y, MATCHES[case.op](keys, grid.teams).astype(np.uint32))
