"""Index arithmetic: the device evaluates each layout's own expression, and moves a matrix through it.

Covers plain, padded, nested, broadcast and swizzled layouts and the results of each operation of the algebra,
in signed, unsigned and 64-bit indices, with elements of each width.

Not assumed: what shared memory holds before it is written, or who wins where a layout maps two elements to one place.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import layouts
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.layouts import LAYOUTS, THREADS
from lanewise.kernels.types import S32, U8, U16, U32, U64

SIZES = (16, 32, 64)


@cases(
    layouts.offsets,
    layout=LAYOUTS,
    index=(S32, U32, U64),
    size=SIZES,
    smoke=lambda case: case.layout in ("crosswise", "nested") and case.index is S32 and case.size > 16,
    standard=lambda case: case.size == 32 or case.index is S32,
)
def test_offsets(device, rng, case):
    expected = LAYOUTS[case.layout].offsets().astype(case.index.dtype)
    indices = rng.permutation(expected.size)
    rows, columns = np.unravel_index(indices, expected.shape, order="F")
    inputs = [each.astype(expected.dtype) for each in (indices, rows, columns)]
    outputs = [Out(expected.size, expected.dtype)] * 2
    groups = -(-expected.size // THREADS)
    by_index, by_coordinate = device.launch(case.kernel, *inputs, *outputs, groups=groups, threads=THREADS)
    assert_exact(by_index, expected[rows, columns])
    assert_exact(by_coordinate, expected[rows, columns])


@cases(
    layouts.round_trip,
    layout=[name for name in LAYOUTS if name != "broadcast"],
    type=(U8, U16, U32, U64),
    size=SIZES,
    smoke=lambda case: case.layout == "congruous" and case.type is U16 and case.size > 16,
    standard=lambda case: (case.size == 32 and case.type in (U8, U64)) or (case.size > 16 and case.type is U16),
)
def test_round_trip(device, rng, case):
    layout = LAYOUTS[case.layout]
    x = random_bits(rng, case.type, layout.offsets().shape)
    image, y = device.launch(case.kernel, x, Out(layout.cosize, x.dtype), Out(x.T.shape, x.dtype), threads=THREADS)
    expected = np.zeros_like(image)
    expected[layout.offsets()] = x
    assert_exact(image, expected)
    assert_exact(y.T, x)
