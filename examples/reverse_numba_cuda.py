"""The numba-cuda kernel of test_reverse.py."""

import numpy as np
from numba import cuda


@cuda.jit
def reverse(x, y):
    row = cuda.shared.array(64, np.float32)
    group, thread = cuda.blockIdx.x, cuda.threadIdx.x
    row[thread] = x[group, thread]
    cuda.syncthreads()
    y[group, thread] = row[63 - thread]
