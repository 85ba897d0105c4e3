"""Each integer, packed, bit-field, permute, floating-point and conversion operation: alone, and with what follows it.

Except in `test_followed`, which samples, an operation on bytes gets every pair of values, and one on halves every
value of each of its first two operands; so does each part of a packed one. Every operation gets every pair of edges.

Not assumed: which NaN a result is; nor anything about signed overflow, wide shifts, division by zero or conversions out
of range, which the kernels' text rules out.
"""

from lanewise.cases import cases, never
from lanewise.kernels import sweeps
from lanewise.kernels.fuzz.program import THREADS
from lanewise.kernels.operations import FLOATING, INTEGER, PACKED
from lanewise.kernels.template import LEVELS
from lanewise.kernels.types import S16, S32, U32

OPERATIONS = (*INTEGER, *PACKED, *FLOATING)
FOLLOWED = [
    {"op": op, "last": last}
    for op in OPERATIONS
    for last in ("loaded", "constant")
    if op.result.is_integer and (last == "loaded" or len(op.operands) > 1)
]


@cases(
    sweeps.alone,
    op=OPERATIONS,
    level=LEVELS,
    smoke=lambda case: case.level == "default" and case.op.name in ("mul_hi.s8", "vmin.s16x2", "permute.u32"),
    standard=lambda case: case.level == "default" or (case.level == "off" and case.op.name.endswith("16x2")),
)
def test_alone(device, rng, case):
    inputs = sweeps.exhausting(rng, case.op)
    case.kernel.check_on(device, inputs, groups=len(inputs["a"]) // THREADS)


@cases(
    sweeps.followed,
    points=FOLLOWED,
    smoke=lambda case: case.op.name == "rotate.u32",
    standard=lambda case: (
        case.op in PACKED
        or len(case.op.operands) == 1
        or (case.op.result in (S16, S32, U32) and case.last == "constant")
    ),
)
def test_followed(device, rng, case):
    """By narrowing, widening and masking, with the last operand loaded or constant."""
    case.kernel.check(device, str(rng.integers(1 << 62)), groups=8)


@cases(sweeps.followed, points=FOLLOWED, level=LEVELS, standard=never)
def test_followed_in_full(device, rng, case):
    inputs = sweeps.exhausting_each(rng, case.op, case.last)
    case.kernel.check_on(device, inputs, groups=len(inputs["a0"]) // THREADS)
