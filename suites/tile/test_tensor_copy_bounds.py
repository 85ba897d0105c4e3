"""Hopper's tensor copy engine checks bounds in hardware. It answers to the same oracle as the portable kernels.

Loads also cross the top and the left, which the PTX ISA defines.

Not assumed: that a box can start anywhere but on a multiple of 16 bytes, or a store at a negative coordinate.
Nor that a store stops within 16 bytes: Hopper's writes on to the end of the piece in which a row ends
(triton-lang/triton#11583). So that piece's tail may hold the tile's elements, or what it held before.
"""

import itertools
from dataclasses import replace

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


@cases(
    lambda type: TensorCopy("store", type, SHAPE),
    type=TYPES,
    place=PLACES,
    rows_end=("whole", "ragged"),
    where=lambda case: case.rows_end == "whole" or case.place in ("right", "corner", "covering"),
    smoke=at_the_corner,
)
def test_store(device, rng, case):
    piece = 16 // case.type.dtype.itemsize
    views = (draw(rng, case)[0] for _ in itertools.count())
    view = next(view for view in views if case.rows_end == "whole" or view.bounds[1] % piece)
    rows, columns = view.bounds
    whole = replace(view, bounds=(rows, columns + -columns % piece))
    width = whole.bounds[1] if case.rows_end == "whole" else columns
    matrix, stored = random_bits(rng, case.type, whole.bounds), random_bits(rng, case.type, SHAPE)
    after = case.kernel.store(device, whole, matrix, stored, width)
    written_on = oracle.store(matrix, view.corner, stored)
    exactly = whole.memory(np.hstack([oracle.store(matrix[:, :width], view.corner, stored), matrix[:, width:]]))
    assert_exact(after, np.where(after == whole.memory(written_on), after, exactly))
