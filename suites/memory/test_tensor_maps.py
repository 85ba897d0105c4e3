"""`tensormap.replace` on each field of a map, the fences that publish the map, and prefetches through it.

The kernel is given a map that is wrong in one field. It mends that, and loads a box across the matrix's corner.

Not assumed: a map's bytes; which NaN fills what lies beyond the bounds; interleaved layouts.
"""

import numpy as np

from lanewise import assert_exact
from lanewise.cases import cases
from lanewise.kernels import bulk
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.inputs.tiles import View
from lanewise.kernels.types import U32
from lanewise.oracles import tiles

BOX = (16, 32)


@cases(
    bulk.tensor_replace,
    change=bulk.CHANGES,
    space=("shared", "global"),
    prefetch=(False, True),
    where=lambda case: not case.prefetch or case.change == "global_address",
    smoke=lambda case: case.prefetch and case.space == "shared",
    standard=lambda case: case.space == "shared" or case.change == "rows",
)
def test_replace(device, rng, case):
    view = View.of(rng, "corner", BOX, "row", 4, alignment=16)
    matrix = random_bits(rng, U32, view.bounds)
    box = tiles.load(matrix, view.corner, BOX)
    expected = {
        "row_step": box[::2],
        "swizzle": tiles.swizzled(box, 128),
        "rank": tiles.load(matrix, (0, view.corner[1]), (1, BOX[1])),
    }.get(case.change, box)
    image = bulk.load_changed(device, case.kernel, view, matrix, BOX, expected.shape)
    if case.change == "fill":
        inside = tiles.construct(view.bounds, view.corner, BOX, np.True_)
        assert_exact(image, expected, where=inside)
        assert_exact(np.isnan(image.view(np.float32)), np.True_, where=~inside)
    else:
        assert_exact(image, expected)
