"""Triton's `dot`, its reductions and its scans, over shapes and numbers of warps that change how it deals out a tile.

Exact inputs must give the exact answer, and others one within the derived bound. `compose` is not commutative, so it
shows the order of a scan's terms.

Not assumed: which instruction a `dot` becomes, nor in what order it visits k; how a reduction or a scan groups its
terms, so floating-point inputs make every sum exact.
"""

import numpy as np

from lanewise import Out, assert_exact, assert_within
from lanewise.cases import cases, never, pairwise
from lanewise.kernels.inputs.sequences import terms, tied_keys
from lanewise.kernels.library import triton
from lanewise.kernels.library.triton import PROGRAMS
from lanewise.kernels.types import BF16, E4M3, E4M3FNUZ, F16, F32, F64, S8, S16, S32, TF32, U32, U64
from lanewise.oracles import mma_bound
from lanewise.oracles import sequences as oracle
from lanewise.oracles.matrices import exact_product

TILES = [
    {"shape": "4x256", "axis": 1, "warps": 4},  # a line spans warps
    {"shape": "64x8", "axis": 1, "warps": 2},  # or a few lanes
    {"shape": "32x16", "axis": 0, "warps": 4},  # or runs across the order of memory
    {"shape": "128x2", "axis": 0, "warps": 1},
]


def lines(case):
    """The shape of the input, with the axis under test last."""
    extents = triton.extents(case.shape)
    return 8 * PROGRAMS, extents[1 - case.axis], extents[case.axis]


def swapped(case, x):
    """From that shape to the kernel's, or back."""
    return np.swapaxes(x, 1 + case.axis, -1)


@cases(
    triton.dot,
    points=pairwise(
        type=(F16, BF16, TF32, F32, E4M3, E4M3FNUZ, S8),
        shape=("16x16x32", "64x64x96", "128x32x80"),  # the last ends in half a step along K
        warps=(2, 4),
        orders=("rc", "rr", "cr"),
    ),
    inputs=("exact", "ordinary"),
    where=lambda case: case.inputs == "exact" or not case.type.is_integer,
    standard=lambda case: (case.type, case.shape) == (F16, "64x64x96"),
)
def test_dot(device, rng, case):
    a, b, c = triton.dot_operands(device, rng, case.inputs, case.type, case.shape)
    stored = [x if order == "r" else x.swapaxes(1, 2) for x, order in zip((a, b), case.orders, strict=True)]
    (d,) = device.launch(case.kernel, *stored, c, Out(c.shape, c.dtype), groups=PROGRAMS)
    if case.inputs == "exact":
        true = exact_product(a, b, c)
        assert_exact(d, np.where((true == 0) & (d == 0), d, true))  # the sign of a zero follows the rounding
    else:
        expected, bound, where = mma_bound(a, b, c, flushes=True, tf32=case.type is TF32)
        assert_within(d, expected, bound, where=where)


@cases(
    triton.reduce,
    points=[
        {"op": op, "type": type} | tile
        for op, type in [("add", S32), ("add", F32), ("add", F64), ("min", S16), ("max", F16), ("xor", U64)]
        for tile in TILES
    ],
    standard=lambda case: (case.op, case.type, case.shape) == ("add", F32, "4x256"),
)
def test_reduce(device, rng, case):
    x = rng.permuted(terms(rng, case.op, case.type, lines(case)), axis=-1)
    (y,) = device.launch(case.kernel, swapped(case, x), Out(x.shape[:2], x.dtype), groups=len(x))
    assert_exact(y, oracle.reduce(case.op, x))


@cases(
    triton.reduce,
    points=[{"op": op, "type": type} | tile for op, type in [("argmin", S32), ("argmax", F32)] for tile in TILES],
    standard=never,
)
def test_first_extreme(device, rng, case):
    x = tied_keys(rng, case.type, lines(case))
    (y,) = device.launch(case.kernel, swapped(case, x), Out(x.shape[:2], np.int32), groups=len(x))
    assert_exact(y, getattr(np, case.op)(x, axis=-1).astype(np.int32))


@cases(
    triton.scan,
    points=[
        {"op": op, "type": type} | tile
        for op, type in [("add", F32), ("add", U64), ("max", S32), ("compose", U32)]
        for tile in TILES
    ],
    reverse=(False, True),
    where=lambda case: not case.reverse or case.type in (F32, U32),
    standard=lambda case: (case.op, case.shape, case.reverse) == ("compose", "32x16", False),
)
def test_scan(device, rng, case):
    x = rng.permuted(terms(rng, case.op, case.type, lines(case)), axis=-1)
    given = swapped(case, x)
    (y,) = device.launch(case.kernel, given, Out(given.shape, x.dtype), groups=len(x))
    step = -1 if case.reverse else 1
    assert_exact(swapped(case, y)[..., ::step], oracle.scan(case.op, x[..., ::step]))
