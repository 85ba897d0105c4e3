"""Loads, stores and constructs of a tile, with and without bounds, after SPV_INTEL_joint_matrix.

Tiles lie inside the matrix, across its bottom, right and corner, and wholly outside; row-major, column-major and
packed; with strides wider than the matrix. A store's whole buffer is compared, and the guard zone starts at the
matrix's last element. Where software checks the bounds, the case is `emulated`.

Not assumed: what a negative offset does, so no tile crosses the top or the left; nor that a prefetch does anything.
The operations with offsets are taken to count in elements, as the checked ones do.
"""

import numpy as np

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import tile
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.inputs.tiles import PLACES, WITHIN, View
from lanewise.kernels.tile import SHAPE
from lanewise.kernels.types import BF16, F32, F64, S8
from lanewise.kernels.warp import SIZES
from lanewise.oracles import tiles as oracle

TYPES = (S8, BF16, F32, F64)
MOVES = {
    "type": TYPES,
    "size": SIZES,
    "order": ("row", "col", "packed"),
    "where": lambda case: case.order != "packed" or case.type.bits < 32,
    "standard": lambda case: case.size >= 32 or (case.size == 16 and case.type is BF16),
}


def at_the_corner(case):
    return case.place in ("corner", "flush") and case.type is BF16 and case.size >= 32


def draw(rng, case):
    view = View.of(rng, case.place, SHAPE, getattr(case, "order", "row"), case.type.dtype.itemsize)
    return view, elements(rng, case.type, view.bounds)


def elements(rng, type, shape):
    """None is 0, which is what lies outside."""
    return (random_bits(rng, type, shape) | np.uint8(1)).view(type.dtype)


def check_load(device, rng, case):
    view, matrix = draw(rng, case)
    arguments = view.memory(matrix), Out(SHAPE, matrix.dtype), *view.operands
    (loaded,) = device.launch(case.kernel, *arguments, threads=case.size)
    assert_exact(loaded, oracle.load(matrix, view.corner, SHAPE))


def check_store(device, rng, case):
    (view, matrix), stored = draw(rng, case), elements(rng, case.type, SHAPE)
    (memory,) = device.launch(case.kernel, InOut(view.memory(matrix)), stored, *view.operands, threads=case.size)
    assert_exact(memory, view.memory(oracle.store(matrix, view.corner, stored)))


@cases(tile.load, **MOVES, place=PLACES, smoke=lambda case: at_the_corner(case) and case.order == "packed")
def test_load_checked(device, rng, case):
    check_load(device, rng, case)


@cases(tile.store, **MOVES, place=PLACES, smoke=lambda case: at_the_corner(case) and case.order == "col")
def test_store_checked(device, rng, case):
    check_store(device, rng, case)


@cases(tile.construct, type=TYPES, size=SIZES, place=PLACES, smoke=at_the_corner, standard=MOVES["standard"])
def test_construct_checked(device, rng, case):
    (view, _), value = draw(rng, case), elements(rng, case.type, 1)
    (made,) = device.launch(case.kernel, value, Out(SHAPE, value.dtype), *view.operands, threads=case.size)
    assert_exact(made, oracle.construct(view.bounds, view.corner, SHAPE, value[0]))


@cases(
    lambda type, size, order: tile.load(type, size, order, checked=False),
    **MOVES,
    place=WITHIN,
)
def test_load_offset(device, rng, case):
    check_load(device, rng, case)


@cases(
    lambda type, size, order: tile.store(type, size, order, checked=False),
    **MOVES,
    place=WITHIN,
)
def test_store_offset(device, rng, case):
    check_store(device, rng, case)


@cases(
    lambda type, size, order, cache_level: tile.load(type, size, order, checked=False, cache_level=cache_level),
    **MOVES | {"type": (BF16,)},
    cache_level=(1, 2),
    place=WITHIN,
)
def test_prefetch(device, rng, case):
    """A load after it sees what it would have seen anyway, and the matrix is not written."""
    check_load(device, rng, case)
