"""Nested min and max with a negated operand, which NVRTC has miscompiled for int32.

https://github.com/pytorch/pytorch/issues/190973

Not assumed: anything about negating a signed type's least value, or about NaN and -0, which no input is.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import regress
from lanewise.kernels.inputs.idioms import negatable
from lanewise.kernels.types import F32, F64, INTEGERS, S32

GROUPS, THREADS = 4, 64
ORACLES = {
    "min_of_negated": lambda x, a, b: np.minimum.reduce([-x, a, b]),
    "max_of_negated": lambda x, a, b: np.maximum.reduce([-x, a, b]),
    "min_with_own_negation": lambda x, a, b: np.minimum(-abs(x), a),
    "max_with_own_negation": lambda x, a, b: np.maximum(abs(x), a),
}
CHOICES = {"min": np.minimum, "max": np.maximum}
# The two operands of the inner call, and then the outer one's other.
TERMS = (
    *("neg_x,a,b", "a,neg_x,b", "a,b,neg_x", "neg_x,neg_a,b", "neg_x,a,neg_b", "neg_x,neg_a,neg_b"),
    *("x,neg_x,a", "x,a,neg_x", "neg_x,five,b", "neg_x,a,zero", "abs_x,a,b", "not_x,a,b", "x,a,b"),
)


@cases(regress.min_max, form=ORACLES, operands=("memory", "shuffled"), smoke=lambda case: True)
def test_min_max(device, rng, case):
    """The forms that were reported."""
    x, a, b = negatable(rng, S32, (3, GROUPS * THREADS))
    (y,) = device.launch(case.kernel, x, a, b, Out(x.shape, np.int32), groups=GROUPS, threads=THREADS)
    if case.operands == "shuffled":
        a, b = (x[np.arange(x.size) ^ lane_mask] for lane_mask in (1, 2))
    assert_exact(y, ORACLES[case.form](x, a, b))


@cases(
    regress.nested,
    type=(*INTEGERS, F32, F64),
    outer=CHOICES,
    inner=CHOICES,
    terms=TERMS,
    nesting=("left", "right", "negated"),
    where=lambda case: case.type.is_integer or "not_x" not in case.terms,
    standard=lambda case: (
        (case.type is S32 and (case.nesting == "left" or (case.outer == "min" and case.terms.endswith("x,a,b"))))
        or (case.nesting == "left" and case.outer == case.inner and case.terms == "neg_x,a,b")
    ),
)
def test_nested(device, rng, case):
    x, a, b = negatable(rng, case.type, (3, GROUPS * THREADS))
    if "not_x" in case.terms and case.nesting == "negated":  # the greatest value's complement is the least
        x = np.minimum(x, case.type.scalar(case.type.limits[1] - 1))
    (y,) = device.launch(case.kernel, x, a, b, Out(x.shape, x.dtype), groups=GROUPS, threads=THREADS)
    terms = {"x": x, "a": a, "b": b, "neg_x": -x, "neg_a": -a, "neg_b": -b, "abs_x": abs(x)}
    terms |= {"not_x": -x - x.dtype.type(1), "zero": np.zeros_like(x), "five": np.full_like(x, 5)}
    first, second, third = (terms[name] for name in case.terms.split(","))
    nested = CHOICES[case.inner](first, second)
    assert_exact(y, CHOICES[case.outer](-nested if case.nesting == "negated" else nested, third))
