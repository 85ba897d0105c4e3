"""Kernels with and without races, for the host devices. Each run of a test's body is logged."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, assert_exact

# Right only if a lower thread has run already.
BEFORE = "s[i] = i; %s; y[i] = s[i - (i > 0)];"
TEXT = """
#define KERNEL(name, ...) extern "C" __global__ void name(int* y) { \\
  __shared__ volatile int s[128]; int i = threadIdx.x; __VA_ARGS__ }
__device__ int launches;
"""
BODIES = {
    "sound": BEFORE % "__syncthreads()",
    "lanes": BEFORE % "",
    "sub_groups": "s[i] = i; __syncwarp(); y[i] = s[i - (i > 0)];",
    "after": "s[i] = i; y[i] = s[i + (i < 127)] - 2;",
    "index": "s[i] = i; y[s[i - (i > 0)]] = 0;",
    "tickets": "y[i] = atomicAdd(y + 128, 1);",
    "waits": "if (i) while (s[i - 1] != i - 1); y[i] = i - (i > 0); s[i] = i;",
    "counts": "if (!i) y[0] = ++launches;",
}
SOURCE = TEXT + "\n".join(f"KERNEL({name}, {body})" for name, body in BODIES.items())
KERNELS = {name: Kernel(name, cuda=SOURCE) for name in BODIES}
EXPECTED = np.maximum(np.arange(128, dtype=np.int32) - 1, 0)
TIMES = itertools.count()


@pytest.fixture(autouse=True)
def logged(request):
    with Path("runs.log").open("a") as log:
        print(request.node.name, file=log)


def check(device, name):
    assert_exact(*device.launch(KERNELS[name], Out(128, np.int32), threads=128), EXPECTED)


def tickets(device):
    return device.launch(KERNELS["tickets"], InOut(np.zeros(129, np.int32)), threads=128)[0][:128]


@pytest.mark.parametrize("name", ["sound", "lanes", "sub_groups", "after", "waits"])
def test_shift(device, name):
    check(device, name)


def test_a_race_after_a_kernel_that_waits(device):
    check(device, "waits")
    check(device, "lanes")


def test_a_plain_assertion(device):
    assert device.launch(KERNELS["lanes"], Out(128, np.int32), threads=128)[0].tolist() == EXPECTED.tolist()


def test_a_stale_index(device):
    device.launch(KERNELS["index"], Out(128, np.int32), threads=128)


def test_atomics(device, rng, tmp_path):
    (tmp_path / "once").mkdir()
    assert_exact(np.sort(tickets(device)), np.arange(128, dtype=np.int32))
    with Path("seeds.log").open("a") as log:
        print(rng.random(), file=log)


def test_side_effects(device):
    tickets(device)
    assert next(TIMES) == 0


def test_a_device_variable(device):
    for count in (1, 2):
        assert device.launch(KERNELS["counts"], Out(1, np.int32), threads=128)[0] == count


@pytest.mark.parametrize("strict", [False, True])
def test_xfail(device, request, strict):
    request.applymarker(pytest.mark.xfail(reason="a race", strict=strict))
    check(device, "lanes")
