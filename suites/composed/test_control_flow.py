"""Shuffles and barriers under control flow that differs from group to group, and values that stay live across them.

Not assumed: that a barrier works unless the whole group reaches it; what a shuffle reads from beyond the sub-group;
or that signed arithmetic wraps.
"""

import numpy as np

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import composed
from lanewise.kernels.composed import MOST_ROUNDS, everywhere
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.inputs.idioms import whole_numbers, with_edges
from lanewise.kernels.types import F16, F32, F64, U8, U16, U32, U64
from lanewise.kernels.warp import SHUFFLES, Grid
from lanewise.oracles import lanes as oracle


@cases(
    composed.branched_shuffle,
    by=("group_id", "group", "sub_group"),
    branch=("if", "else", "return"),
    op=SHUFFLES,
    type=(U32, F16, F64),
    where=lambda case: (case.op, case.type) == ("idx", U32) or (case.by, case.branch) == ("group_id", "if"),
    **everywhere(lambda case: (case.by, case.branch, case.op, case.type) == ("group_id", "if", "idx", U32)),
)
def test_branched_shuffle(device, rng, case):
    """Only some groups, or sub-groups, take the branch. As in intel/intel-graphics-compiler#396.

    The others keep their values, or under "else" reverse them.
    """
    grid = Grid.of(rng, case.size)
    groups, sub_groups, _ = grid.shape
    takes = (np.arange(groups * (sub_groups if case.by == "sub_group" else 1)) % 3 == 1).astype(np.int32)
    if case.by != "group_id":
        rng.shuffle(takes)
    x = inputs.payloads(rng, case.type, grid.shape)
    operands = inputs.operands_to_peers(rng, case.op, case.size, grid.teams)
    (y,) = grid.launch(device, case.kernel, takes, operands, InOut(x))
    shuffled, _ = oracle.shuffle(case.op, x, operands, case.size, grid.teams, clamps=False)
    assert_exact(y, np.where(takes.reshape(groups, -1, 1), shuffled, x[..., ::-1] if case.branch == "else" else x))


@cases(
    composed.live,
    control=("straight", "branch", "loop"),
    type=(U8, U16, U32, U64, F32, F64),
    values=(2, 12, 272),  # the last are more than a thread has registers
    where=lambda case: case.values == 12 or (case.type, case.control) == (U32, "loop"),
    **everywhere(lambda case: (case.control, case.type, case.values) == ("loop", U32, 12)),
)
def test_live_across_barriers(device, rng, case):
    grid = Grid.of(rng, case.size, sub_groups=12)
    groups, sub_groups, size = grid.shape
    rounds = np.full(groups, MOST_ROUNDS) if case.control == "straight" else rng.permutation(MOST_ROUNDS + 1)
    shape = groups, sub_groups * size, case.values
    x = with_edges(rng, case.type, shape) if case.type.is_integer else whole_numbers(rng, case.type, shape, 2**20)
    (y,) = grid.launch(device, case.kernel, rounds.astype(np.int32), x, Out(shape, x.dtype))
    for turn in range(MOST_ROUNDS):
        first, rest = x[..., :1], x[..., 1:]
        theirs = np.roll(first, -(size + 1) * (turn + 1), axis=1)
        after = np.concatenate([np.where(first < rest[..., :1], rest + theirs, rest - theirs), theirs], -1)
        x = np.where(turn < rounds[:, None, None], after, x)
    assert_exact(y, x)
