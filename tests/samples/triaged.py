"""Failures of several causes. A compiler that defines BUG miscompiles these kernels when it optimises."""

import itertools

import ml_dtypes
import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, assert_exact, assert_within

BUGGY = "#if defined(BUG) && defined(__OPTIMIZE__)\n#define WRONG 1\n#else\n#define WRONG 0\n#endif\n"
ADD = Kernel(
    "k",
    cuda=BUGGY + "__global__ void k(const unsigned short* x, unsigned short step, unsigned short* y) {"
    "  y[threadIdx.x] = x[threadIdx.x] + step + 64 * (WRONG && threadIdx.x == 5); }",
)
SPILL = Kernel("k", cuda=BUGGY + "__global__ void k(int* y) { y[WRONG] = 1; }")
SKIP = Kernel("k", cuda=BUGGY + "__global__ void k(int* y) { if (!WRONG) *y = 0xFEFEFEFE; }")
COUNT = Kernel("k", cuda="__global__ void k(int* y) { static int launches; *y = launches++; }")
COPY = Kernel(
    "k", cuda="__global__ void k(const unsigned short* x, unsigned short* y) { y[threadIdx.x] = x[threadIdx.x]; }"
)
RARE = Kernel("k", cuda='#include <stdlib.h>\n__global__ void k(int* y) { *y = getenv("PYTEST_VERSION") != 0; }')
X = np.arange(0x3F80, 0x3FA0, dtype=np.uint16)
RUNS = itertools.count()


def added(device, x=X):
    return device.launch(ADD, x, np.uint16(1), Out(32, np.uint16), threads=32)[0]


def test_view(device, rng):
    x = rng.integers(0, 1000, 32, np.uint16)
    assert_exact(added(device, x).reshape(4, 8).T[::-1], (x + 1).reshape(4, 8).T[::-1])


def test_bound(device):
    assert_within(added(device).view(ml_dtypes.bfloat16), X.view(ml_dtypes.bfloat16), 0.01)


def test_plain_assert(device):
    assert (added(device) == X + 1).all()


def test_changed_in_place(device):
    y = added(device)
    y -= 1
    assert_exact(y, X)


def test_overrun(device):
    device.launch(SPILL, InOut(np.zeros(1, np.int32)), threads=1)


def test_unwritten_poison(device):
    assert_exact(*device.launch(SKIP, Out(1, np.uint32), threads=1), np.uint32(0xFEFEFEFE))


@pytest.mark.parametrize("turn", ["first", "second"])
def test_stale_process(device, turn):
    assert_exact(*device.launch(COUNT, Out(1, np.int32), threads=1), np.int32(0))


def test_chain(device):
    assert_exact(*device.launch(COPY, added(device), Out(32, np.uint16), threads=32), X + 1)


def test_rare(device):
    """Wrong only under pytest, so that it never comes back in a replay."""
    assert_exact(*device.launch(RARE, Out(1, np.int32), threads=1), np.int32(0))


def test_raises(device):
    added(device)
    raise KeyError(next(RUNS))
