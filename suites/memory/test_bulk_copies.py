"""`cp.async.bulk` and `cp.reduce.async.bulk` on each route, with each operation and type, and onto tensors.

The bytes between the pieces must stay as they were. A source in shared memory is overwritten once it has been read.

Not assumed: that a prefetch or a cache policy has any effect; what becomes of NaN, of signed zeros or of f32's
subnormals; that a reduction stops within 16 bytes of the end of a tensor's row.
"""

import numpy as np

from lanewise import InOut, assert_exact
from lanewise.cases import cases
from lanewise.kernels import bulk, reductions
from lanewise.kernels.bulk import BYTES, PIECES, THREADS
from lanewise.kernels.inputs.reductions import operands, pieces
from lanewise.kernels.inputs.tiles import View
from lanewise.kernels.types import BF16, U32
from lanewise.oracles import tiles
from lanewise.oracles.atomics import updated

GROUPS = 3


def check_pieces(device, rng, case, op, type):
    x, y = (operands(rng, type, (GROUPS, BYTES // type.dtype.itemsize)) for _ in range(2))
    moved, remote = pieces(rng, PIECES, BYTES), case.route == "next_group"
    (after,) = device.launch(
        case.kernel,
        x,
        InOut(y),
        moved,
        moved[:, 2].sum(dtype=np.uint32),
        groups=GROUPS,
        threads=THREADS,
        cluster=GROUPS if remote else None,
    )
    x = np.roll(x, int(remote), axis=0)
    for start, to, size in moved // type.dtype.itemsize:
        y[:, to : to + size] = updated(op, y[:, to : to + size], x[:, start : start + size])
    assert_exact(after, y)


@cases(
    bulk.bulk,
    route=bulk.ROUTES,
    hint=("none", "policy", "prefetch"),
    where=lambda case: case.hint == "none" or "load" in case.route or (case.route, case.hint) == ("store", "policy"),
    smoke=lambda case: (case.route, case.hint) == ("load", "prefetch"),
)
def test_copy(device, rng, case):
    check_pieces(device, rng, case, "exch", U32)


@cases(
    bulk.bulk,
    route=("store", "next_group"),
    reduction=reductions.TO_GLOBAL,
    where=lambda case: case.route == "store" or case.reduction in reductions.TO_SHARED,
    smoke=lambda case: case.reduction == ("add", BF16),
    standard=lambda case: case.reduction.op == "add" or case.reduction == ("min", BF16),
)
def test_reduce(device, rng, case):
    check_pieces(device, rng, case, *case.reduction)


@cases(
    bulk.tensor_reduce,
    reduction=reductions.TO_TENSOR,
    place=("inside", "bottom"),
    standard=lambda case: case.reduction.op in ("add", "dec") and case.place == "bottom",
)
def test_tensor_reduce(device, rng, case):
    (op, type), shape = case.reduction, bulk.reduced_box(case.reduction)
    view = View.of(rng, case.place, shape, "row", type.dtype.itemsize, alignment=16)
    matrix, box = operands(rng, type, view.bounds), operands(rng, type, shape)
    after = bulk.reduce_tile(device, case.kernel, view, matrix, box)
    combined = updated(op, tiles.load(matrix, view.corner, shape), box)
    assert_exact(after, view.memory(tiles.store(matrix, view.corner, combined)))
