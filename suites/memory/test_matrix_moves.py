"""`ldmatrix` and `stmatrix` for one, two and four matrices, plain and transposed, on scattered rows; and `movmatrix`.

In a fragment, a quad of lanes holds a row of an 8x8 matrix, two elements to a lane.

Not assumed: that the lanes beyond those that name a row may pass any address; they pass a valid one.
"""

import numpy as np

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import memory
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.memory import SHARED_ROWS, WARPS
from lanewise.kernels.types import U16

FORMS = {"count": (1, 2, 4), "transposed": (False, True), "smoke": lambda case: case.count == 4}


def draw(rng, count):
    """Shared memory, the row that each lane names, and the index of the matrices that those make."""
    chosen = np.array([rng.permutation(SHARED_ROWS)[:32] for _ in range(WARPS)], np.int32)
    matrices = np.arange(WARPS)[:, None, None], chosen[:, : 8 * count].reshape(WARPS, count, 8)
    return random_bits(rng, U16, (WARPS, SHARED_ROWS, 8)), chosen, matrices


def as_fragments(matrices, transposed):
    """From (warp, matrix, row, column) to (warp, lane, register, half)."""
    return (matrices.swapaxes(-1, -2) if transposed else matrices).reshape(WARPS, -1, 32, 2).swapaxes(1, 2)


@cases(lambda count, transposed: memory.matrix_move("ldmatrix", count, transposed), **FORMS)
def test_ldmatrix(device, rng, case):
    rows, chosen, matrices = draw(rng, case.count)
    (fragments,) = device.launch(
        case.kernel, chosen, rows, Out((WARPS, 32, case.count, 2), np.uint16), threads=32 * WARPS
    )
    assert_exact(fragments, as_fragments(rows[matrices], case.transposed))


@cases(lambda count, transposed: memory.matrix_move("stmatrix", count, transposed), **FORMS)
def test_stmatrix(device, rng, case):
    rows, chosen, matrices = draw(rng, case.count)
    stored = random_bits(rng, U16, (WARPS, case.count, 8, 8))
    (after,) = device.launch(
        case.kernel, chosen, InOut(rows), as_fragments(stored, case.transposed), threads=32 * WARPS
    )
    rows[matrices] = stored
    assert_exact(after, rows)


@cases(memory.movmatrix, groups=(3,), smoke=lambda case: True)
def test_movmatrix(device, rng, case):
    x = random_bits(rng, U16, (case.groups, WARPS, 8, 8))
    (y,) = device.launch(case.kernel, x, Out(x.shape, x.dtype), groups=case.groups, threads=32 * WARPS)
    assert_exact(y, x.swapaxes(-1, -2))
