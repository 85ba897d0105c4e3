"""Barriers, shared (local) memory, and reductions and scans through it, in numba-cuda and numba-dpex.

Not assumed: any order among threads between two barriers; the order of a reduction's terms, so floating-point
inputs make every order exact; nor that signed arithmetic wraps.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import python
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.memory import SHARED_LIMITS_KIB
from lanewise.kernels.types import F16, F32, F64, INTEGERS, S32, S64, U32, U64
from lanewise.oracles import lanes as oracle

GROUPS, ROUNDS = 3, 5
ARITHMETIC, BITWISE = ("add", "mul", "min", "max"), ("and", "or", "xor")


@cases(
    python.barriers,
    kib=sorted({1, 16, 32, *SHARED_LIMITS_KIB}),
    memory=("static", "dynamic"),
    threads=(192, 1024),
    where=lambda case: case.memory == "dynamic" or case.kib <= 48,  # all that CUDA allows
    smoke=lambda case: (case.kib, case.memory, case.threads) == (16, "static", 192),
)
def test_barriers(device, rng, case):
    x = inputs.random_bits(rng, U32, (GROUPS, case.kib * 256))
    (y,) = device.launch(case.kernel, x, Out(x.shape, x.dtype), np.int32(ROUNDS), groups=GROUPS, threads=case.threads)
    halves = np.split(x, 2, axis=1)
    for turn in range(ROUNDS):
        halves[turn % 2] = halves[turn % 2] * np.uint32(3) + halves[1 - turn % 2][:, ::-1]
    assert_exact(y, np.hstack(halves)[:, ::-1])


@cases(
    python.reverse_axes,
    type=(*INTEGERS, F16, F32, F64),
    extents=("8x4x6", "3x5x7", "64x1x1", "1x1x33"),
    smoke=lambda case: (case.type, case.extents) == (F64, "3x5x7"),
    standard=lambda case: case.extents == "3x5x7" or case.type is F32,
)
def test_shared_memory(device, rng, case):
    """Each type keeps its bits, in an array of three dimensions and a group of that shape."""
    threads = tuple(map(int, case.extents.split("x")))
    x = inputs.payloads(rng, case.type, (GROUPS, *threads))
    (y,) = device.launch(case.kernel, x, Out(x.shape, x.dtype), groups=GROUPS, threads=threads)
    assert_exact(y, x[:, ::-1, ::-1, ::-1])


@cases(
    python.combine,
    form=("reduce", "inclusive"),
    op=ARITHMETIC + BITWISE,
    type=(S32, U32, S64, U64, F32, F64),
    threads=(100, 128),
    where=lambda case: case.type.is_integer or case.op in ARITHMETIC,
    smoke=lambda case: (case.op, case.type, case.threads) == ("add", F32, 100),
    standard=lambda case: case.op == "add" or (case.threads == 100 and (case.form == "reduce" or case.type is S32)),
)
def test_combine(device, rng, case):
    """There are as many groups as threads, so that each thread in turn has the term that decides."""
    x = inputs.terms(rng, case.op, case.type, (case.threads, case.threads))
    (y,) = device.launch(case.kernel, x, Out(x.shape, x.dtype), groups=case.threads, threads=case.threads)
    assert_exact(y, oracle.combine(case.op, case.form, x, np.zeros(x.shape, int)))
