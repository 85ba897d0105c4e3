"""SYCL's sub-group collectives, as icpx compiles them: shuffles, broadcast, votes, reductions and scans.

Every lane takes part, as SYCL requires, and each kernel asks for its size with the `sub_group_size` property.

Not assumed: that any shuffle but select_from_group may have another operand in each lane; what a lane reads from
beyond the sub-group; the order of the terms; that signed arithmetic wraps; how min and max treat NaN and -0.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import sycl
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.sycl import SIZES
from lanewise.kernels.types import F16, F32, F64, INTEGERS, S8, S32, U32, U64
from lanewise.kernels.warp import SHUFFLES, Grid
from lanewise.oracles import lanes as oracle
from lanewise.suites.warp.test_reduce import ARITHMETIC, BITWISE
from lanewise.suites.warp.test_vote import ORACLES

TYPES = (*INTEGERS, F16, F32, F64)


@cases(
    sycl.shuffle,
    op=(*SHUFFLES, "broadcast"),
    type=TYPES,
    size=SIZES,
    smoke=lambda case: (case.type, case.size) == (S32, 16),
    standard=lambda case: case.type is S32 or (case.size == 16 and case.type in (S8, F16, U64, F64)),
)
def test_shuffle(device, rng, case):
    grid = Grid.of(rng, case.size, sub_groups=case.size + 6)
    x, operands = inputs.payloads(rng, case.type, grid.shape), inputs.every_operand(rng, grid.shape)
    if case.op != "idx":
        operands = np.repeat(operands[..., :1], case.size, axis=-1)
    (y,) = grid.launch(device, case.kernel, x, operands, Out(grid.shape, x.dtype))
    op = "idx" if case.op == "broadcast" else case.op
    expected, defined = oracle.shuffle(op, x, operands, case.size, grid.teams, clamps=False)
    assert_exact(y, expected, where=defined)


@cases(sycl.vote, op=ORACLES, size=SIZES, smoke=lambda case: case.size == 16)
def test_vote(device, rng, case):
    grid = Grid.of(rng, case.size, sub_groups=2 * case.size + 6)
    votes = inputs.votes(rng, grid.shape)
    (y,) = grid.launch(device, case.kernel, votes, Out(grid.shape, np.uint64))
    assert_exact(y, ORACLES[case.op](votes, grid.teams).astype(np.uint64))


@cases(
    sycl.combine,
    form=("reduce", "inclusive", "exclusive"),
    op=ARITHMETIC + BITWISE,
    type=TYPES,
    size=SIZES,
    where=lambda case: case.type.is_integer or case.op in ARITHMETIC,
    smoke=lambda case: (case.op, case.type, case.size) == ("add", F32, 16),
    standard=lambda case: case.type in (U32, F32) and (case.size == 16 or case.op == "add"),
)
def test_combine(device, rng, case):
    grid = Grid.of(rng, case.size, sub_groups=case.size + 3)
    x = inputs.terms(rng, case.op, case.type, grid.shape)
    (y,) = grid.launch(device, case.kernel, x, Out(grid.shape, x.dtype))
    assert_exact(y, oracle.combine(case.op, case.form, x, grid.teams))
