"""Bulk and tensor copies that land in several groups of a cluster at once, and nowhere else.

Not assumed: what an empty mask does.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import clusters
from lanewise.kernels.clusters import SLICE, THREADS
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.types import U8
from lanewise.model.interface import TensorMap


@cases(
    clusters.multicast,
    copy=("bulk", "tensor"),
    size=(2, 3, 4, 8),
    smoke=lambda case: (case.copy, case.size) == ("tensor", 4),
    standard=lambda case: case.size == 4,
)
def test_multicast(device, rng, case):
    """Every mask is used, by one group or another."""
    size, (rows, columns) = case.size, SLICE
    count = max(4, -(-(1 << size) // size))
    masks = rng.permutation(np.resize(np.arange(1, 1 << size, dtype=np.uint16), count * size)).reshape(count, size)
    x = random_bits(rng, U8, (count, size, rows, columns))
    maps = [TensorMap(0, 1, (count * size * rows, columns), columns, SLICE)] * (case.copy == "tensor")
    landed = Out((count, size, size, rows, columns), np.uint8)  # by receiver, and then by sender
    (y,) = device.launch(case.kernel, x, masks, landed, *maps, groups=count * size, cluster=size, threads=THREADS)
    receives = masks[:, None, :] >> np.arange(size)[:, None] & 1 == 1
    assert_exact(y, np.where(receives[..., None, None], x[:, None], np.uint8(0)))
