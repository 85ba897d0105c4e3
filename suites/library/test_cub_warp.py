"""CUB's reductions and scans over logical warps, whose size need not be a power of two.

`compose` is not commutative, so it shows the order of the terms.

Not assumed: how the terms are grouped, so floating-point inputs make every sum exact; nor what a reduction
leaves in any lane but the first of its warp or segment.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases, never
from lanewise.kernels.inputs.sequences import terms
from lanewise.kernels.library import cub
from lanewise.kernels.types import F32, F64, S16, S32, U32, U64
from lanewise.oracles import sequences as oracle

ROWS = 64
OPERATORS = [("add", S32), ("add", U64), ("add", F32), ("add", F64), ("min", S16), ("max", F32), ("compose", U32)]
AXES = {
    "points": [{"op": op, "type": type} for op, type in OPERATORS],
    "lanes": (32, 8, 7),
    "standard": lambda case: (case.type, case.lanes) in ((S32, 32), (U32, 7)),
}


def launch(device, case, *arguments):
    threads = cub.warp_threads(case.lanes)
    return device.launch(case.kernel, *arguments, groups=ROWS * case.lanes // threads, threads=threads)


@cases(cub.warp_reduce, **AXES)
def test_reduce(device, rng, case):
    x = terms(rng, case.op, case.type, (ROWS, case.lanes))
    valid = rng.permutation(np.arange(ROWS, dtype=np.int32) % case.lanes + 1)
    of_all, of_valid = launch(device, case, x, valid, Out(ROWS, x.dtype), Out(ROWS, x.dtype))
    assert_exact(of_all, oracle.reduce(case.op, x))
    assert_exact(of_valid, oracle.scan(case.op, x)[np.arange(ROWS), valid - 1])


@cases(cub.segmented_reduce, **AXES | {"standard": never})
def test_segmented_reduce(device, rng, case):
    x = terms(rng, case.op, case.type, (ROWS, case.lanes))
    heads = rng.random(x.shape) < np.linspace(0, 1, ROWS)[:, None] ** 2
    heads[:, 0] = True
    (y,) = launch(device, case, x, heads.astype(np.int32), Out(x.shape, x.dtype))
    expected = np.zeros_like(x)
    expected[heads] = [oracle.reduce(case.op, run[None])[0] for run in np.split(x.ravel(), np.flatnonzero(heads)[1:])]
    assert_exact(y, expected, where=heads)


@cases(cub.warp_scan, **AXES)
def test_scan(device, rng, case):
    x = terms(rng, case.op, case.type, (ROWS, case.lanes))
    initial = x[ROWS // 2, -1]
    inclusive, exclusive = launch(device, case, x, initial, Out(x.shape, x.dtype), Out(x.shape, x.dtype))
    assert_exact(inclusive, oracle.scan(case.op, x))
    assert_exact(exclusive, oracle.exclusive_scan(case.op, x, initial))
