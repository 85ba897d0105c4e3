"""A user's tests, to be built in one place and run in another."""

from pathlib import Path

import numpy as np

from lanewise import Kernel, Out, assert_exact

FROM_FILE = Kernel("k", cuda=Path(__file__).with_name("k.cu"))
BROKEN = Kernel("k", cuda="__global__ void k(int* y) { *y = undeclared_thing; }")


def test_right(device):
    assert_exact(*device.launch(FROM_FILE, Out(1, np.int32), threads=1), np.int32(7))


def test_wrong(device):
    assert_exact(*device.launch(FROM_FILE, Out(1, np.int32), threads=1), np.int32(8))


def test_broken(device):
    device.launch(BROKEN, Out(1, np.int32), threads=1)


def test_made_in_the_body(device):
    device.launch(Kernel("k", cuda="__global__ void k() {}"), threads=1)
