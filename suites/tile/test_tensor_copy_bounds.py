"""Hopper's tensor copy engine checks bounds in hardware. It answers to the same oracle as the portable kernels.

Loads also cross the top and the left, which the PTX ISA defines.

Not assumed: that a box can start anywhere but on a multiple of 16 bytes, or a store at a negative coordinate.
"""

import numpy as np

from lanewise import assert_exact
from lanewise.cases import cases
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.inputs.tiles import NEGATIVE, PLACES, View
from lanewise.kernels.memory import TensorCopy
from lanewise.kernels.tile import SHAPE
from lanewise.kernels.types import U8, U16, U32, U64
from lanewise.oracles import tiles as oracle

TYPES = (U8, U16, U32, U64)


def draw(rng, case):
    view = View.of(rng, case.place, SHAPE, "row", case.type.dtype.itemsize, alignment=16)
    return view, random_bits(rng, case.type, view.bounds) | np.uint8(1)


def at_the_corner(case):
    return case.place == "corner" and case.type is U16


@cases(lambda type: TensorCopy("load", type, SHAPE), type=TYPES, place=PLACES | NEGATIVE, smoke=at_the_corner)
def test_load(device, rng, case):
    view, matrix = draw(rng, case)
    assert_exact(case.kernel.load(device, view, matrix), oracle.load(matrix, view.corner, SHAPE))


@cases(lambda type: TensorCopy("store", type, SHAPE), type=TYPES, place=PLACES, smoke=at_the_corner)
def test_store(device, rng, case):
    (view, matrix), stored = draw(rng, case), random_bits(rng, case.type, SHAPE)
    assert_exact(
        case.kernel.store(device, view, matrix, stored), view.memory(oracle.store(matrix, view.corner, stored))
    )
