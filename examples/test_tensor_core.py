"""A tensor-core kernel of your own, held to a derived bound and to the chip's very bits. See docs/numerics.md."""

import re

import numpy as np
import pytest

from lanewise import Kernel, Out, assert_exact, assert_within
from lanewise.oracles import NoModel, mma_bits, mma_bound

K = 64
# D = A B + C for a row-major 16xK A and a column-major Kx8 B, whose halves come in pairs.
GEMM = Kernel(
    "gemm",
    sub_group_size=32,
    options=[f"-DK={K}"],
    cuda=r"""extern "C" __global__ void gemm(const unsigned* a, const unsigned* b, const float2* c, float2* d) {
        const int lane = threadIdx.x, at = lane / 4 * (K / 2) + lane % 4;
        float2 top = c[lane], bottom = c[lane + 32];
        for (int k = at; k < at + K / 2; k += 8)
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                : "+f"(top.x), "+f"(top.y), "+f"(bottom.x), "+f"(bottom.y)
                : "r"(a[k]), "r"(a[k + 4 * K]), "r"(a[k + 4]), "r"(a[k + 4 * K + 4]), "r"(b[k]), "r"(b[k + 4]));
        d[lane] = top, d[lane + 32] = bottom;
    }""",
)


@pytest.mark.requires(min_arch="sm_80")
def test_gemm(device, rng):
    a = rng.standard_normal((16, K)).astype(np.float16)
    b = rng.standard_normal((K, 8)).astype(np.float16)
    c = rng.standard_normal((16, 8)).astype(np.float32)
    (d,) = device.launch(GEMM, a, b.T, c, Out(c.shape, np.float32), threads=32)

    expected, bound, where = mma_bound(a, b, c)
    assert_within(d, expected, bound, where=where)
    chip = re.findall(r"sm_\d+", device.target)[-1]  # under --as, the last is the real one
    try:
        predicted = mma_bits(a, b, c, arch=chip)
    except NoModel:
        return  # on this chip the bound is all that can be asked
    assert_exact(d, predicted)
