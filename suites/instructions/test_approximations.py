"""Approximate functions, within the error that the PTX ISA states for each, and exact at its special values.

Hopper itself just exceeds two of those errors, for cos and for tanh of bf16. Their rows allow what was measured.

Halves take every value. Singles take edges at every exponent, and random values. These do not depend on the seed,
since the errors are the chip's: a rare value at which it passes its bound would be blamed on the compiler.

Not assumed: anything where the ISA states no error, as for the sine of more than 100 pi, or for any f64; whether a
result within its error of overflow, or of being flushed, is so; or which NaN a result is.
"""

import numpy as np

from lanewise.cases import cases
from lanewise.execute.compare import check_bits, check_bound
from lanewise.kernels.inputs import boundaries
from lanewise.kernels.instructions import approximations
from lanewise.kernels.types import F32, F64
from lanewise.oracles.approximations import FUNCTIONS, estimate
from lanewise.oracles.floats import chosen, flushed

LEVELS = ("default", "off")
LOWER_WORD = np.uint64(0xFFFFFFFF)


@cases(
    approximations.approximation,
    form=approximations.APPROXIMATIONS,
    level=LEVELS,
    standard=lambda case: (
        case.level == "default" and (not case.form.flush if case.form.type is F32 else case.form.count == 2)
    ),
)
def test_within_error(device, case):
    form, rng = case.form, np.random.default_rng(0)
    x = boundaries.values(rng, form.type, form.count * form.operands)
    if form.type is F32:  # few random bits are a number of ordinary size
        x = np.concatenate([x, rng.normal(0, 8, (1 << 14, form.operands)).astype(x.dtype)])
    y, locate = case.kernel.apply(device, x, x.dtype), case.kernel.naming(x)
    true = estimate(form.function, form.error, form.flush, *np.split(x[None], form.operands, axis=-1))
    check_bound(y, true.value, true.bound, where=true.judged, locate=locate)
    if true.special.any():
        exact = np.where(true.special, true.value, 0).astype(y.dtype)
        check_bits(y, chosen(y, exact), where=true.special, locate=locate)


@cases(
    approximations.of_doubles, function=("rcp", "rsqrt"), level=LEVELS, standard=lambda case: case.level == "default"
)
def test_upper_word(device, rng, case):
    """Only the upper word is read, and only the upper word is set. Subnormals count as zeros."""
    x = boundaries.values(rng, F64)
    upper = (x.view(np.uint64) & ~LOWER_WORD).view(np.float64)
    y, of_upper = (case.kernel.apply(device, each, np.float64) for each in (x, upper))
    locate = case.kernel.naming(x)
    check_bits(y, (of_upper.view(np.uint64) & ~LOWER_WORD).view(np.float64), where=~np.isnan(x), locate=locate)
    upper = flushed(upper)[None]
    with np.errstate(all="ignore"):
        exact = FUNCTIONS[case.function](upper)
    check_bits(of_upper, chosen(of_upper, exact), where=(upper == 0) | ~np.isfinite(upper), locate=locate)
