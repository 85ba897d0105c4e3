"""The numba-dpex kernel of test_reverse.py. Local memory is the default of a last parameter."""

import numba_dpex as dpex
import numpy as np
from numba_dpex.kernel_api import LocalAccessor, group_barrier

ROW = LocalAccessor(64, np.float32)


@dpex.kernel
def reverse(item, x, y, row=ROW):
    group, thread = item.get_group().get_group_id(0), item.get_local_id(0)
    row[thread] = x[group, thread]
    group_barrier(item.get_group())
    y[group, thread] = row[63 - thread]
