"""A kernel of your own, checked on any device. Run it with `pytest`, or with `lanewise run test_swap.py`."""

import numpy as np
import pytest

from lanewise import Kernel, Out, assert_exact

SWAP = Kernel(
    "swap",
    cuda="""extern "C" __global__ void swap(const int* x, int* y) {
        y[threadIdx.x] = __shfl_xor_sync(~0u, x[threadIdx.x], 1);
    }""",
    opencl="""__attribute__((intel_reqd_sub_group_size(32))) kernel void swap(global const int* x, global int* y) {
        y[get_local_id(0)] = sub_group_shuffle_xor(x[get_local_id(0)], 1);
    }""",
    sub_group_size=32,
)


@pytest.mark.requires(features=["shuffle"])
def test_swap(device):
    x = np.arange(32, dtype=np.int32)
    (y,) = device.launch(SWAP, x, Out(32, np.int32), groups=1, threads=32)
    assert_exact(y, x[np.arange(32) ^ 1])
