"""A user's tests. Under -DBUG the compiler seems to have bugs, so that a run has every status."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, assert_exact, assert_within

HERE = Path(__file__).parent
ADD = Kernel("add", cuda=HERE / "add.cu", opencl=HERE / "add.cl", options=[f"-I{HERE / 'include'}"])
SPILL = Kernel("spill", cuda=HERE / "spill.cu", options=[f"-I{HERE / 'include'}"])
BROKEN = Kernel("broken", cuda='extern "C" __global__ void broken(int* y) { *y = undeclared; }')
REVERSE = Kernel(
    "reverse",
    cuda="""extern "C" __global__ void reverse(float* y, float scale) {
      extern __shared__ float dynamic[];
      __shared__ float fixed[64];
      int at = 64 * blockIdx.x + threadIdx.x;
      dynamic[threadIdx.x] = y[at];
      __syncthreads();
      fixed[threadIdx.x] = dynamic[63 - threadIdx.x];
      __syncthreads();
      y[at] = scale * __shfl_xor_sync(0xFFFFFFFF, fixed[threadIdx.x], 1);
    }""",
    shared_bytes=256,
)
X = np.arange(32, dtype=np.int32)
TURNS = itertools.count()


def added(device):
    return device.launch(ADD, X, np.int32(3), Out(32, np.int32), threads=32)[0]


def test_add(device):
    assert_exact(added(device), X + 3)


def test_spill(device):
    assert_exact(*device.launch(SPILL, Out(1, np.int32), threads=1), np.int32(1))


def test_reverse(device):
    y = np.arange(128, dtype=np.float32).reshape(2, 64)
    (got,) = device.launch(REVERSE, InOut(y), np.float32(0.5), groups=2, threads=64)
    assert_within(got, y[:, ::-1][:, np.arange(64) ^ 1] / 2, 0.01)


def test_waived(device):
    assert_exact(added(device)[4:8], X[4:8] + 3)


def test_broken(device):
    device.launch(BROKEN, Out(1, np.int32), threads=1)


@pytest.mark.requires(sub_group_size=128)
def test_skipped(device):
    added(device)


@pytest.mark.xfail(reason="not mended yet")
def test_expected(device):
    assert_exact(added(device), X)


def test_flaky(device):
    assert_exact(added(device)[:4], X[:4] + 3 + (next(TURNS) == 1))
