"""Reductions as kernels write them: by shuffles, under masks that are computed, and in two levels.

Not assumed: the order of the terms, so floating-point inputs make every order exact; that signed arithmetic wraps;
how min and max treat NaN and -0; or what a shuffle reads from beyond the sub-group.
"""

import numpy as np

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import composed
from lanewise.kernels.composed import everywhere
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.inputs.idioms import whole_numbers
from lanewise.kernels.types import F16, F32, F64, S8, S16, S32, S64, U16, U32, U64
from lanewise.kernels.warp import Grid
from lanewise.oracles import lanes as oracle

TERMS = {"plain": np.positive, "negated": np.negative, "magnitude": np.abs}


@cases(
    composed.butterfly,
    points=[
        *({"op": op, "term": "plain"} for op in ("add", "min", "max", "xor")),
        *({"op": op, "term": term} for op, term in (("min", "negated"), ("max", "negated"), ("max", "magnitude"))),
    ],
    type=(S8, U16, S16, S32, U64, F16, F32, F64),
    route=("xor", "down"),
    where=lambda case: (
        (case.op != "xor" or case.type.is_integer)
        and (case.term == "plain" or case.type in (S16, S32, F32))
        and (case.route == "xor" or case.type in (S32, F32))
    ),
    **everywhere(lambda case: (case.op, case.type, case.route) == ("add", F32, "xor")),
)
def test_butterfly(device, rng, case):
    grid = Grid.of(rng, case.size, sub_groups=case.size + 3)
    if case.term == "plain":
        x = inputs.terms(rng, case.op, case.type, grid.shape)
    else:
        x = whole_numbers(rng, case.type, grid.shape, 2 ** (case.type.bits - 1) - 1)
    (y,) = grid.launch(device, case.kernel, x, Out(grid.shape, x.dtype))
    assert_exact(y, oracle.combine(case.op, "reduce", TERMS[case.term](x), grid.teams))


@cases(
    composed.computed_masks,
    teams=("first_n", "runs_of_n", "every_nth"),
    op=("add", "max"),
    type=(S32, U32, F32),
    **everywhere(lambda case: (case.teams, case.op, case.type) == ("runs_of_n", "max", S32)),
)
def test_computed_masks(device, rng, case):
    """Two reductions, the second on the first's result, at every n. As in llvm/llvm-project#131415."""
    grid, lane = Grid.of(rng, case.size, sub_groups=case.size), np.arange(case.size)
    n = np.resize(rng.permutation(lane + 1), (*grid.shape[:2], 1)).astype(np.int32)
    teams = {"first_n": np.where(lane < n, 0, oracle.ABSENT), "runs_of_n": lane // n, "every_nth": lane % n}[case.teams]
    x = inputs.terms(rng, case.op, case.type, grid.shape)
    y, counts = grid.launch(device, case.kernel, n, x, Out(grid.shape, x.dtype), Out(grid.shape, np.uint32))
    expected = oracle.combine(case.op, "reduce", x, teams)
    assert_exact(y, expected)
    assert_exact(counts, oracle.combine("add", "reduce", (x < expected).astype(np.uint32), teams))


@cases(
    composed.two_levels,
    op=("add", "min"),
    type=(S32, S64, F32),
    sub_groups=(1, 3, 4, 16),
    where=lambda case: case.sub_groups <= case.size and (case.sub_groups == 3 or case.type is S32),
    **everywhere(lambda case: (case.op, case.type, case.sub_groups) == ("add", S32, 3)),
)
def test_two_levels(device, rng, case):
    """Each thread also marks that it ran, once before the barrier and once after. As in pocl/pocl#2156."""
    groups, threads = 7, case.sub_groups * case.size
    x = rng.permuted(inputs.terms(rng, case.op, case.type, (groups, threads)), axis=1)
    unvisited = InOut(np.zeros(x.shape, np.int32))
    y, visits = device.launch(case.kernel, x, Out(groups, x.dtype), unvisited, groups=groups, threads=threads)
    assert_exact(visits, np.full_like(visits, 3))
    assert_exact(y, x.sum(1, dtype=x.dtype) if case.op == "add" else x.min(1))
