"""CuTe's copy atoms and `cooperative_copy`. A tile goes through shared memory, and must arrive with every bit.

Only one of the two ways uses the copy under test, so a wrong layout cannot undo itself.
"""

from lanewise import Out, assert_exact
from lanewise.cases import cases, never
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.library import cute
from lanewise.kernels.types import F16, F32, F64


def check(device, rng, kernel, type):
    x = random_bits(rng, type, cute.TILE).view(type.dtype)
    (y,) = device.launch(kernel, x, Out(x.shape, x.dtype), threads=cute.THREADS)
    assert_exact(y, x)


@cases(
    cute.matrix_copy,
    op=("ldmatrix", "stmatrix"),
    count=(1, 2, 4),
    transposed=(False, True),
    standard=lambda case: (case.op, case.count, case.transposed) == ("ldmatrix", 4, True),
)
def test_matrix_copy(device, rng, case):
    check(device, rng, case.kernel, F16)


@cases(
    cute.async_copy,
    type=(F16, F32),
    cache=("always", "global"),
    bytes=(4, 8, 16),
    where=lambda case: case.cache == "always" or case.bytes == 16,
    standard=never,
)
def test_async_copy(device, rng, case):
    check(device, rng, case.kernel, case.type)


@cases(
    cute.cooperative_copy,
    points=[{"type": F16, "bits": 16}, {"type": F16, "bits": 128}, {"type": F64, "bits": 128}],
    shared=("row", "col", "swizzled"),
    standard=never,
)
def test_cooperative_copy(device, rng, case):
    check(device, rng, case.kernel, case.type)
