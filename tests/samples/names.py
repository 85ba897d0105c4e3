"""Kernels under the names that C++ gives them, and names that are wrong."""

import numpy as np
import pytest

from lanewise import Kernel, Out, assert_exact

TEXT = """
namespace ns {
template <typename T, int N>
static __global__ void __launch_bounds__(64) fill(T* y) { static_assert(N > 0, "nothing to fill"); *y = N; }
}
namespace { __global__ void hidden(int* y) { *y = 3; } }
__global__ void twice(int* y) { *y = 4; }
__global__ void twice(float* y) { *y = 5; }
static __global__ void local(int* y) { *y = 6; }
extern "C" __global__ void plain(int* y) { *y = 7; }
__device__ void helper(int* y) { *y = 8; }
"""
RIGHT = {"ns::fill<float, 2>": np.float32(2), "hidden": np.int32(3), "twice(float*)": np.float32(5)}
RIGHT |= {"local": np.int32(6), "plain": np.int32(7)}
WRONG = ["ns::fil<float, 2>", "ns::fill", "twice", "helper", "ns::fill<int, 0>"]


def kernels(names):
    return pytest.mark.parametrize("kernel", [Kernel(name, cuda=TEXT, hip=TEXT) for name in names], ids=list(names))


@kernels(RIGHT)
def test_right(device, kernel):
    expected = RIGHT[kernel.name]
    assert_exact(*device.launch(kernel, Out(1, expected.dtype), threads=1), expected)


@kernels(WRONG)
def test_wrong(device, kernel):
    device.launch(kernel, Out(1, np.int32), threads=1)


@kernels(["ns::fill<int, 9>"])
def test_mismatch(device, kernel):
    assert_exact(*device.launch(kernel, Out(1, np.int32), threads=1), np.int32(10))
