"""`cp.async` of each size, with zero fill; and the tensor copy engine's loads and stores under each swizzle.

Not assumed: that a copy has landed before a wait says so, or that another thread sees it before a barrier.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import memory
from lanewise.kernels.atoms.wgmma import SWIZZLES
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.inputs.tiles import View
from lanewise.kernels.memory import THREADS
from lanewise.kernels.types import U8, U16, U32, U64
from lanewise.oracles import tiles as oracle


@cases(
    memory.cp_async,
    bytes=(4, 8, 16),
    cache=("ca", "cg"),
    fill=("none", "size", "ignore"),
    wait=("all", "groups"),
    where=lambda case: case.cache == "ca" or case.bytes == 16,
    smoke=lambda case: (case.cache, case.fill) == ("cg", "size"),
)
def test_cp_async(device, rng, case):
    x = random_bits(rng, U8, (2, THREADS, case.bytes)) | np.uint8(1)
    choices = {"none": [case.bytes], "size": range(case.bytes + 1), "ignore": [0, case.bytes]}[case.fill]
    sizes = rng.permutation(np.resize(choices, 2 * THREADS)).reshape(2, THREADS, 1).astype(np.int32)
    (y,) = device.launch(case.kernel, x, sizes, Out(x.shape, x.dtype), threads=THREADS)
    assert_exact(y[:, ::-1], np.where(np.arange(case.bytes) < sizes, x, np.uint8(0)))


def tensor_copies(op):
    return cases(
        lambda type, swizzle: memory.TensorCopy(op, type, (32, (swizzle or 48) // type.dtype.itemsize), swizzle),
        type=(U8, U16, U32, U64),
        swizzle=SWIZZLES,
        place=("inside", "bottom"),
        smoke=lambda case: (case.type, case.swizzle) == (U16, 128),
    )


def draw(rng, case):
    view = View.of(rng, case.place, case.kernel.box, "row", case.type.dtype.itemsize, alignment=16)
    return view, random_bits(rng, case.type, view.bounds)


@tensor_copies("load")
def test_tensor_load(device, rng, case):
    view, matrix = draw(rng, case)
    image = case.kernel.load(device, view, matrix)
    assert_exact(image, oracle.swizzled(oracle.load(matrix, view.corner, case.kernel.box), case.swizzle))


@tensor_copies("store")
def test_tensor_store(device, rng, case):
    (view, matrix), box = draw(rng, case), random_bits(rng, case.type, case.kernel.box)
    after = case.kernel.store(device, view, matrix, oracle.swizzled(box, case.swizzle))
    assert_exact(after, view.memory(oracle.store(matrix, view.corner, box)))
