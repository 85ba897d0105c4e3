"""Kernels in files that were not written for Lanewise."""

from pathlib import Path

import numpy as np

from lanewise import InOut, Kernel, Out, assert_exact

SCALE = Kernel("scale<int>", cuda=Path("whole_program.cu"))
REDUCE = Kernel("ns::reduce<float, 256>", cuda=Path("with_libraries.cu"))
X = np.arange(256, dtype=np.int32)


def test_whole_program(device):
    assert_exact(*device.launch(SCALE, InOut(X), np.int32(3), threads=256), 3 * X)


def test_libraries(device):
    assert_exact(*device.launch(REDUCE, X.astype(np.float32), Out(1, np.float32), threads=256), np.float32(X.sum()))
