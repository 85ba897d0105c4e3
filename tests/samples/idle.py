"""Kernels that write nothing or little, in tests that would not notice."""

import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, assert_exact

POISON = 0xFEFEFEFE


def kernel(statement):
    return Kernel(
        "k",
        cuda=f'extern "C" __global__ void k(unsigned* y, unsigned* z) {{ {statement} }}',
        opencl=f"kernel void k(global uint* y, global uint* z) {{ {statement} }}",
    )


IDLE, FIRST, POISONER = kernel(""), kernel("y[0] = 5;"), kernel(f"y[0] = {POISON}u;")


def out():
    return Out(4, np.uint32)


def in_out():
    return InOut(np.zeros(4, np.uint32))


def test_unwritten_and_copied(device):
    y, _ = device.launch(IDLE, out(), out(), threads=1)
    assert_exact(y.copy(), np.uint32(POISON))


def test_unwritten_and_swapped(device):
    y, _ = device.launch(IDLE, out(), out(), threads=1)
    assert_exact(np.full(4, POISON, np.uint32), y)


def test_unwritten_and_never_compared(device):
    device.launch(IDLE, out(), out(), threads=1)


def test_unwritten_beside_an_unchanged_in_out(device):
    device.launch(IDLE, in_out(), out(), threads=1)


@pytest.mark.parametrize(
    ("launched", "first", "second", "value"),
    [(FIRST, out, out, 5), (FIRST, in_out, out, 5), (IDLE, in_out, in_out, 0), (POISONER, out, out, POISON)],
    ids=["spare", "changed_in_out", "no_write_expected", "writes_the_poison"],
)
def test_fine(device, launched, first, second, value):
    y, _ = device.launch(launched, first(), second(), threads=1)
    assert y[0] == value


def test_fine_with_an_empty_output(device):
    y, _ = device.launch(IDLE, Out(0, np.uint32), in_out(), threads=1)
    assert y.size == 0
