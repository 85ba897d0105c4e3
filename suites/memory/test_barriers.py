"""Barriers in a loop, over static and dynamic shared memory of each size up to the device's limit.

One sub-group comes late to each barrier, so that the others have something to wait for.

Not assumed: any order among threads between two barriers; or, in CUDA, more than 48 KiB of static shared memory.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import memory
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.memory import SHARED_LIMITS_KIB
from lanewise.kernels.types import U32

GROUPS, ROUNDS = 3, 5
SPLITS = [(static, kib - static) for kib in (1, *SHARED_LIMITS_KIB) for static in dict.fromkeys((0, min(16, kib), kib))]


@cases(
    memory.barriers,
    points=[{"static_kib": static, "dynamic_kib": dynamic} for static, dynamic in SPLITS],
    threads=(192, 1024),
    size=(16, 32, 64),
    smoke=lambda case: (case.static_kib, case.dynamic_kib, case.threads) == (16, 32, 192) and case.size > 16,
    standard=lambda case: case.size == 32 or (case.threads == 192 and case.static_kib + case.dynamic_kib == 64),
)
def test_barriers(device, rng, case):
    x = random_bits(rng, U32, (GROUPS, (case.static_kib + case.dynamic_kib) * 256))
    (y,) = device.launch(case.kernel, x, Out(x.shape, x.dtype), np.int32(ROUNDS), groups=GROUPS, threads=case.threads)
    halves = np.split(x, 2, axis=1)
    for turn in range(ROUNDS):
        halves[turn % 2] = halves[turn % 2] * np.uint32(3) + halves[1 - turn % 2][:, ::-1]
    assert_exact(y, np.hstack(halves)[:, ::-1])
