"""An FFT's butterfly, (u, v) = (u + w v, u - w v), on both sides of a barrier.

Intel's CPU runtime has got v wrong. The first case is as reported.
https://github.com/intel/llvm/issues/23220

Not assumed: whether operators fuse, so all values are small whole numbers; nor a zero's sign, so none is 0.
"""

from lanewise import InOut, assert_exact
from lanewise.cases import cases
from lanewise.kernels import regress
from lanewise.kernels.inputs.idioms import whole_numbers
from lanewise.kernels.types import F32, F64


@cases(
    regress.fma_butterfly,
    type=(F64, F32),
    form=("neg_w", "neg_v", "neg_u", "commuted", "operators"),
    barriers=(1, 0, 2),
    threads=(64, 5, 256),
    smoke=lambda case: (case.form, case.barriers, case.threads) == ("neg_w", 1, 64),
    standard=lambda case: (case.barriers == 1 and case.threads == 64) or case.form == "neg_w",
)
def test_fma_butterfly(device, rng, case):
    groups = 1 if case.threads == 64 else 3
    w, u, v = 2 * whole_numbers(rng, case.type, (3, groups * case.threads), 9)
    u += 1  # and so it stays odd
    got = device.launch(case.kernel, w, InOut(u), InOut(v), groups=groups, threads=case.threads)
    for _ in range(case.barriers + 1):
        u, v = u + w * v, u - w * v
    assert_exact(got[0], u)
    assert_exact(got[1], v)
