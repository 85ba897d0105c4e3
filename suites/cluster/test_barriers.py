"""How the groups of a cluster are numbered, and `barrier.cluster` with work between its arrive and its wait.

Not assumed: which group has which rank, where a cluster has more than one dimension.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import clusters
from lanewise.kernels.clusters import ROUNDS, THREADS
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.types import U32


@cases(clusters.numbering, shape=("1x1x1", "8x1x1", "1x3x2", "2x2x2"))
def test_numbering(device, case):
    size, count = np.array(case.shape.split("x"), int)[::-1], np.array([2, 3, 4])  # as (z, y, x)
    grid = (size * count).tolist()
    (y,) = device.launch(
        case.kernel, Out((*grid, 14), np.uint32), groups=grid[::-1], cluster=size.tolist()[::-1], threads=1
    )
    group = np.moveaxis(np.indices(grid), 0, -1)
    expected = np.broadcast_arrays(group % size, group // size, size, count)
    assert_exact(y[..., :12], np.concatenate(expected, axis=-1).astype(np.uint32))
    assert_exact(y[..., 12], np.uint32(size.prod()))
    by_cluster = y[..., 13].reshape(np.ravel([count, size], "F")).transpose(0, 2, 4, 1, 3, 5).reshape(count.prod(), -1)
    assert_exact(np.sort(by_cluster), np.tile(np.arange(size.prod(), dtype=np.uint32), (count.prod(), 1)))


@cases(
    clusters.barrier,
    order=("default", "release", "relaxed"),
    aligned=(False, True),
    size=(2, 3, 8),
    smoke=lambda case: (case.order, case.aligned, case.size) == ("release", True, 3),
    standard=lambda case: case.size == 3 and case.aligned == (case.order == "release"),
)
def test_barrier(device, rng, case):
    x = random_bits(rng, U32, (4, case.size, THREADS))
    (y,) = device.launch(
        case.kernel, x, Out(x.shape, x.dtype), groups=4 * case.size, cluster=case.size, threads=THREADS
    )
    for _ in range(ROUNDS):
        x = 3 * x + np.roll(x, -1, axis=1)[..., ::-1]
    assert_exact(y, x)
