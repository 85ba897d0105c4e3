"""Places that come from counting a mask's bits: compaction by ballot, and histograms by match_any.

Not assumed: that a sub-group's lanes see each other's shared memory without a barrier.
"""

import numpy as np

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import composed
from lanewise.kernels.composed import everywhere
from lanewise.kernels.inputs.idioms import whole_numbers, with_edges, with_ties
from lanewise.kernels.types import F32, S8, S32, S64, U8, U32, U64
from lanewise.kernels.warp import SUB_GROUPS, Grid

ROUNDS = 3


@cases(
    composed.compact,
    scope=("sub_group", "group"),
    type=(S8, S32, S64, F32),
    **everywhere(lambda case: (case.scope, case.type) == ("group", S32)),
)
def test_compaction(device, rng, case):
    """The negative items are kept: none in the first row, all in the last. Rows end in mid-round."""
    grid = Grid.of(rng, case.size)
    width = case.size * (SUB_GROUPS if case.scope == "group" else 1)
    rows, length = grid.teams.size // width, ROUNDS * width - 3
    kept = rng.random((rows, length)) < np.linspace(0, 1, rows)[:, None]
    x = abs(whole_numbers(rng, case.type, kept.shape, 2 ** (case.type.bits - 1) - 1))
    x[kept] *= -1
    expected = np.ones_like(x)
    y, counts = grid.launch(device, case.kernel, x, InOut(expected), Out(rows, np.int32), np.int32(length))
    for row, items, keeps in zip(expected, x, kept, strict=True):
        row[: keeps.sum()] = items[keeps]
    assert_exact(counts, kept.sum(1, dtype=np.int32))
    assert_exact(y, expected)


@cases(
    composed.histogram,
    type=(U8, U32, U64),
    digit_bits=(1, 4, 8),
    **everywhere(lambda case: (case.type, case.digit_bits) == (U32, 4)),
)
def test_histogram(device, rng, case):
    """A key's digit is its top bits, and its rank is the number of earlier keys with that digit."""
    grid, bins = Grid.of(rng, case.size, sub_groups=12), np.arange(2**case.digit_bits)
    keys = with_ties(rng, with_edges(rng, case.type, (*grid.shape[:2], ROUNDS * case.size)))
    outputs = Out((*grid.shape[:2], bins.size), np.int32), Out(keys.shape, np.int32)
    histograms, ranks = grid.launch(device, case.kernel, keys, *outputs, np.int32(ROUNDS))
    digits = (keys >> keys.dtype.type(case.type.bits - case.digit_bits)).astype(int)
    assert_exact(histograms, (digits[..., None] == bins).sum(-2, dtype=np.int32))
    assert_exact(ranks, np.tril(digits[..., None] == digits[..., None, :], -1).sum(-1, dtype=np.int32))
