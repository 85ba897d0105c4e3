"""Reductions, and inclusive and exclusive scans, under every kind of mask.

Not assumed: the order of the terms, so floating-point inputs make every order exact; nor that signed
arithmetic wraps; nor how min and max treat NaN and -0.
"""

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import warp
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.types import F16, F32, F64, INTEGERS, S32, U32
from lanewise.kernels.warp import LANES, SIZES, Grid
from lanewise.oracles import lanes as oracle

ARITHMETIC, BITWISE = ("add", "mul", "min", "max"), ("and", "or", "xor")
AXES = {
    "op": ARITHMETIC + BITWISE,
    "type": (*INTEGERS, F16, F32, F64),
    "size": SIZES,
    "lanes": LANES,
    "where": lambda case: case.type.is_integer or case.op in ARITHMETIC,
}


def check(device, rng, case, form):
    grid = Grid.of(rng, case.size, case.lanes, sub_groups=case.size + 3)
    x = inputs.terms(rng, case.op, case.type, grid.shape)
    (y,) = grid.launch(device, case.kernel, grid.masks, x, Out(grid.shape, x.dtype))
    assert_exact(y, oracle.combine(case.op, form, x, grid.teams))


@cases(
    warp.combine,
    **AXES,
    smoke=lambda case: case.type is S32 and (case.op, case.lanes) in (("add", "full"), ("min", "runtime")),
    standard=lambda case: (
        case.lanes == "full" or (case.type in (S32, U32) and (case.size == 32 or case.lanes == "runtime"))
    ),
)
def test_reduce(device, rng, case):
    check(device, rng, case, "reduce")


@cases(
    warp.combine,
    form=("inclusive", "exclusive"),
    **AXES,
    smoke=lambda case: (case.op, case.type, case.lanes) == ("add", F32, "full"),
    standard=lambda case: (
        (case.lanes == "full" and (case.op in ("add", "max") or case.type is S32))
        or (case.op == "add" and case.type is U32)
    ),
)
def test_scan(device, rng, case):
    check(device, rng, case, case.form)
