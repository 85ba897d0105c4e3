"""CUB's block primitives, under each of their algorithms: reductions, scans, sorts, loads, stores and histograms.

`compose` is not commutative, so it shows the order of the terms. Sorts must be stable.

Not assumed: how the terms are grouped, so floating-point inputs make every sum exact; nor where NaN and -0 sort.
"""

import numpy as np

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases, never, pairwise
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.inputs.sequences import terms, tied_keys
from lanewise.kernels.library import cub
from lanewise.kernels.types import F32, F64, S8, S16, S32, U8, U32, U64
from lanewise.oracles import sequences as oracle

ROWS = 16
OPERATORS = [("add", S32), ("add", F64), ("min", U64), ("max", F32), ("compose", U32)]
COMBINING = {
    # The second has a last warp that is not full.
    "points": [
        {"op": op, "type": type, "threads": threads, "items": items}
        for op, type in OPERATORS
        for threads, items in ((128, 4), (77, 1))
    ],
    "standard": lambda case: (case.op, case.threads, case.algorithm) == ("compose", 128, "raking"),
}


def launch(device, case, x, *arguments):
    return device.launch(case.kernel, x, *arguments, groups=len(x), threads=case.threads)


@cases(
    cub.block_reduce,
    **COMBINING,
    algorithm=("raking", "raking_commutative_only", "warp_reductions"),
    where=lambda case: (case.op, case.algorithm) != ("compose", "raking_commutative_only"),
)
def test_reduce(device, rng, case):
    x = terms(rng, case.op, case.type, (case.threads * case.items,) * 2)  # each place has the extreme of one row
    (y,) = launch(device, case, x, Out(len(x), x.dtype))
    assert_exact(y, oracle.reduce(case.op, x))


@cases(cub.block_scan, **COMBINING, algorithm=("raking", "raking_memoize", "warp_scans"))
def test_scan(device, rng, case):
    x = rng.permuted(terms(rng, case.op, case.type, (ROWS, case.threads * case.items)), axis=-1)
    initial = x[ROWS // 2, -1]
    inclusive, exclusive = launch(device, case, x, initial, Out(x.shape, x.dtype), Out(x.shape, x.dtype))
    assert_exact(inclusive, oracle.scan(case.op, x))
    assert_exact(exclusive, oracle.exclusive_scan(case.op, x, initial))


@cases(
    cub.block_sort,
    algorithm=("radix", "merge"),
    type=(S8, S32, U64, F32),
    points=[{"descending": False, "threads": 128, "items": 4}, {"descending": True, "threads": 64, "items": 3}],
    standard=lambda case: (case.algorithm, case.type, case.descending) == ("radix", F32, True),
)
def test_sort(device, rng, case):
    x = tied_keys(rng, case.type, (ROWS, case.threads * case.items))
    keys, places = launch(device, case, x, Out(x.shape, x.dtype), Out(x.shape, np.int32))
    order = oracle.stable_order(x, descending=case.descending)
    assert_exact(keys, np.take_along_axis(x, order, -1))
    assert_exact(places, order.astype(np.int32))


@cases(
    cub.block_move,
    op=("load", "store"),
    algorithm=("direct", "vectorize", "transpose", "warp_transpose", "warp_transpose_timesliced"),
    points=[{"type": S16, "threads": 64, "items": 8}, {"type": U64, "threads": 96, "items": 3}],
    standard=never,
)
def test_load_and_store(device, rng, case):
    """Beyond the valid elements, a load gives its default of 0, and a store leaves memory alone."""
    length = case.threads * case.items
    x, before = random_bits(rng, case.type, (2, ROWS, length)).view(case.type.dtype)
    valid = np.array([length, length - 1, 1, 0, *rng.integers(2, length, ROWS - 4)], np.int32)
    (y,) = launch(device, case, x, valid, InOut(before))
    assert_exact(y, np.where(np.arange(length) < valid[:, None], x, before * (case.op == "store")))


@cases(
    cub.block_histogram,
    points=pairwise(algorithm=("atomic", "sort"), bins=(256, 37), threads=(128, 96), items=(1, 5)),
    standard=never,
)
def test_histogram(device, rng, case):
    x = (tied_keys(rng, U8, (ROWS, case.threads * case.items)).astype(int) % case.bins).astype(np.uint8)
    (counts,) = launch(device, case, x, Out((ROWS, case.bins), np.uint32))
    assert_exact(counts, np.array([np.bincount(row, minlength=case.bins) for row in x], np.uint32))
