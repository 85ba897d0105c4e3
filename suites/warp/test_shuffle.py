"""Shuffles by index, up, down and xor: every payload type, width and operand, under every kind of mask.

Payloads are compared as bits, NaNs and -0 among them.

Not assumed: what a lane reads from one outside its mask; and, in OpenCL, from beyond the sub-group.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import warp
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.types import BF16, BF16X2, F16, F16X2, F32, F64, INTEGERS, LONG, S8, S32, U16, ULONG
from lanewise.kernels.warp import LANES, SHUFFLES, SIZES, WIDTHS, Grid
from lanewise.oracles import lanes as oracle

PAYLOADS = (*INTEGERS, LONG, ULONG, F16, F16X2, BF16, BF16X2, F32, F64)
ONE_OF_EACH_WIDTH = (S8, F16, S32, F64)


def within_sub_group(case):
    return case.width <= case.size


def check(device, kernel, grid, x, op, operands, width):
    (y,) = grid.launch(device, kernel, grid.masks, x, operands, Out(grid.shape, x.dtype))
    clamps = width < grid.shape[-1] or warp.shuffles_clamp(device)
    expected, defined = oracle.shuffle(op, x, operands, width, grid.teams, clamps=clamps)
    assert_exact(y, expected, where=defined)


def by_every_operand(op):
    """The test of one kind of shuffle, with each operand in turn and then with another in every lane."""

    @cases(
        lambda type, size, width: warp.shuffle(op, type, size, width),
        type=PAYLOADS,
        size=SIZES,
        width=WIDTHS,
        where=within_sub_group,
        smoke=lambda case: case.type in (F16, F64) and case.width in (case.size, case.size // 4),
        standard=lambda case: case.size >= 32 or case.width == case.size or case.type is S32,
    )
    def test(device, rng, case):
        grid = Grid.of(rng, case.size, sub_groups=case.size + 6)
        x = inputs.payloads(rng, case.type, grid.shape)
        check(device, case.kernel, grid, x, op, inputs.every_operand(rng, grid.shape), case.width)

    return test


test_idx, test_up, test_down, test_xor = map(by_every_operand, SHUFFLES)


@cases(
    warp.shuffle_constants,
    op=SHUFFLES,
    type=PAYLOADS,
    size=SIZES,
    width=WIDTHS,
    where=within_sub_group,
    smoke=lambda case: case.type is S32 and case.width == case.size <= 32,
    standard=lambda case: case.type is S32 or (case.type in ONE_OF_EACH_WIDTH and case.width == case.size),
)
def test_constant_operands(device, rng, case):
    """A compiler that knows the operand may pick another instruction, or none."""
    grid = Grid.of(rng, case.size, sub_groups=6)
    x = inputs.payloads(rng, case.type, grid.shape)
    (y,) = grid.launch(device, case.kernel, x, Out((case.size, *grid.shape), x.dtype))
    operands = np.arange(case.size).reshape(-1, 1, 1, 1)
    clamps = case.width < case.size or warp.shuffles_clamp(device)
    expected, defined = oracle.shuffle(case.op, x, operands, case.width, grid.teams, clamps=clamps)
    assert_exact(y, expected, where=defined)


@cases(
    warp.shuffle,
    op=SHUFFLES,
    type=PAYLOADS,
    size=SIZES,
    width=WIDTHS[1:],
    lanes=LANES[1:],
    where=within_sub_group,
    smoke=lambda case: case.op == "xor" and case.type is F32 and case.width == case.size,
    standard=lambda case: (
        (case.width == case.size and (case.size == 32 or case.type in ONE_OF_EACH_WIDTH))
        or (case.size == 32 and case.type in (U16, F64))
    ),
)
def test_partial_masks(device, rng, case):
    grid = Grid.of(rng, case.size, case.lanes)
    x = inputs.payloads(rng, case.type, grid.shape)
    operands = inputs.operands_to_peers(rng, case.op, case.width, grid.teams)
    check(device, case.kernel, grid, x, case.op, operands, case.width)


@cases(
    lambda type, size: warp.shuffle("xor", type, size, constant=16),
    type=PAYLOADS,
    size=(32, 64),
    smoke=lambda case: case.type is F16X2,
)
def test_xor_swaps_sixteens(device, rng, case):
    grid = Grid.of(rng, case.size)
    x = inputs.payloads(rng, case.type, grid.shape)
    check(device, case.kernel, grid, x, "xor", np.full(grid.shape, 16, np.int32), case.size)


@cases(
    lambda type, size: warp.shuffle("xor", type, size, lanes="match12"),
    type=PAYLOADS,
    size=SIZES[1:],
    smoke=lambda case: case.type is F16X2,
)
def test_xor_in_teams_of_12(device, rng, case):
    """Lanes swap fours, but for those whose partner would be in another team: they name themselves."""
    grid = Grid.of(rng, case.size, "match12")
    x = inputs.payloads(rng, case.type, grid.shape)
    partner_is_peer = grid.teams == grid.teams[..., np.arange(case.size) ^ 4]
    check(device, case.kernel, grid, x, "xor", np.where(partner_is_peer, 4, 0).astype(np.int32), case.size)


@cases(
    lambda type, size: warp.shuffle("xor", type, size, width=8, lanes="match16", constant=4),
    type=PAYLOADS,
    size=SIZES[1:],
    smoke=lambda case: case.type is F16X2,
)
def test_xor_in_teams_of_16(device, rng, case):
    """Lanes swap fours within segments of 8."""
    grid = Grid.of(rng, case.size, "match16")
    x = inputs.payloads(rng, case.type, grid.shape)
    check(device, case.kernel, grid, x, "xor", np.full(grid.shape, 4, np.int32), 8)
