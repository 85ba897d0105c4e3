"""Kernels written in Python. Run it with `lanewise run test_reverse.py --device numba-cuda`, or `--device dpex`."""

import numpy as np

from lanewise import Kernel, Out, assert_exact

REVERSE = Kernel("reverse", numba_cuda="reverse_numba_cuda.py:reverse", dpex="reverse_dpex.py:reverse")


def test_reverse(device, rng):
    x = rng.standard_normal((5, 64), np.float32)
    (y,) = device.launch(REVERSE, x, Out(x.shape, x.dtype), groups=5, threads=64)
    assert_exact(y, x[:, ::-1])
