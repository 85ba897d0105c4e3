"""`cvt` between every two formats, in each mode of rounding and saturation; and `cvt.pack`.

A source of 16 bits or fewer takes every value. A wider one takes a tie at each place of its fraction, with both
neighbours, at each exponent that matters; and random values. A byte has other bits above it in its register.

Not assumed: which NaN a result is; whether .sat and .relu keep a result of -0; whether .ftz flushes a number that
rounds up to the least normal one; or the 13 low bits of a tf32.
"""

import numpy as np

from lanewise.cases import cases
from lanewise.execute.compare import check_bits
from lanewise.kernels.inputs import boundaries
from lanewise.kernels.instructions import conversions
from lanewise.kernels.types import F16, S32, TF32, U8
from lanewise.oracles.conversions import TENSOR_FLOAT, converted, packed
from lanewise.oracles.floats import chosen

LEVELS = ("default", "off")


def is_sampled(cvt):
    """Of the integers, only two; and three of the rows that flush."""
    if cvt.variant == "ftz":
        return str(cvt) in ("ftz.f32.f64", "ftz.f16.f32", "ftz.s32.f32")
    integers = {each for each in (cvt.source, cvt.target) if each.is_integer}
    return integers <= {S32} or (integers == {U8} and F16 in (cvt.source, cvt.target))


@cases(
    conversions.conversion,
    cvt=conversions.CONVERSIONS,
    level=LEVELS,
    smoke=lambda case: str(case.cvt) == "e4m3x2.f16x2" and case.level == "default",
    standard=lambda case: is_sampled(case.cvt) and case.level == "default",
)
def test_cvt(device, rng, case):
    cvt = case.cvt
    source_register, target_register = cvt.registers
    x = boundaries.values(rng, source_register, cvt.count)
    y = case.kernel.convert(device, x)
    numbers = x if source_register is cvt.source else x.astype(cvt.source.dtype)
    expected = np.empty_like(y)
    for at, form in enumerate(cvt.forms):
        allowed = converted(numbers, cvt.target.dtype, form.split("."), TENSOR_FLOAT if cvt.target is TF32 else None)
        expected[at] = chosen(y[at], *(each.astype(target_register.dtype, copy=False) for each in allowed))
    check_bits(y, expected, locate=case.kernel.naming(x))


@cases(
    conversions.pack,
    bits=(2, 4, 8, 16),
    signed=(False, True),
    level=LEVELS,
    standard=lambda case: case.signed == (case.bits in (4, 16)) and case.level == "default",
)
def test_cvt_pack(device, rng, case):
    x = boundaries.values(rng, S32, 3)
    y = case.kernel.apply(device, x[:, : 2 + (case.bits < 16)], np.uint32)
    check_bits(y, packed(*x.T, case.bits, case.signed).reshape(y.shape), locate=case.kernel.naming(x))
