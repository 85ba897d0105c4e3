"""Arg-min and arg-max by shuffles, with ties and extreme values. Among equal keys the lower index wins.

Packed 16-bit keys that are compared by magnitude are the shape of NVIDIA/cccl#10958.

Not assumed: any order of NaN or -0; or what a shuffle reads from beyond the sub-group.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import composed
from lanewise.kernels.composed import everywhere
from lanewise.kernels.inputs.idioms import negatable, with_edges, with_ties
from lanewise.kernels.types import F32, S8, S16, S32, S64, U16
from lanewise.kernels.warp import Grid


@cases(
    composed.arg_extremes,
    type=(S8, S16, U16, S32, S64, F32),
    by=("value", "magnitude"),
    packing=("apart", "key_pair", "key_and_index"),
    where=lambda case: (
        (case.packing == "apart" or case.type.bits <= 16) and (case.by == "value" or case.type in (S8, S16, S32))
    ),
    **everywhere(lambda case: (case.type, case.by, case.packing) == (S16, "magnitude", "key_pair")),
)
def test_arg_extremes(device, rng, case):
    grid = Grid.of(rng, case.size, sub_groups=96)
    keys = with_ties(rng, (with_edges if case.type.is_integer else negatable)(rng, case.type, grid.shape))
    indices = rng.choice(2**16, grid.shape, replace=False).astype(np.int32)
    pairs = (*grid.shape[:2], 2)
    best_keys, best_indices = grid.launch(
        device, case.kernel, keys, indices, Out(pairs, keys.dtype), Out(pairs, np.int32)
    )

    rank = keys if case.by == "value" else abs(keys.astype(np.int64))
    extremes = rank.min(-1, keepdims=True), rank.max(-1, keepdims=True)
    winners = np.stack([np.where(rank == extreme, indices, 2**16).argmin(-1) for extreme in extremes], -1)
    assert_exact(best_indices, np.take_along_axis(indices, winners, -1))
    assert_exact(best_keys, np.take_along_axis(keys, winners, -1))
