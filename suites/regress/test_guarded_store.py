"""A store under a signed bound on the thread's place, in groups of a required size, odd above all.

Intel's CPU runtime has lost such stores. The case with groups of 5 and the bound `group_first` is as reported.
https://github.com/intel/llvm/issues/7877
https://github.com/intel/llvm/issues/2038

Not assumed: anything about overflow, which no bound comes near.
"""

import numpy as np

from lanewise import InOut, assert_exact
from lanewise.cases import cases
from lanewise.kernels import regress
from lanewise.kernels.types import S16, S32, S64

GROUPS = 2


def check(device, rng, case, limit, *arguments):
    x = rng.integers(1, 2**31, GROUPS * case.group_size, np.int32)
    (y,) = device.launch(case.kernel, x, InOut(-x), *arguments, groups=GROUPS, threads=case.group_size)
    assert_exact(y, np.where(np.arange(x.size) <= limit, x, -x))


@cases(
    regress.guarded_store,
    group_size=(3, 5, 6, 7, 9, 16, 17, 33, 127),
    bound=regress.BOUNDS,
    smoke=lambda case: case.group_size == 5 and case.bound.endswith("_first"),
    standard=lambda case: case.group_size == 5 or (case.group_size in (3, 16, 33) and case.bound.endswith("_first")),
)
def test_guarded_store(device, rng, case):
    """The bound admits the whole of the first group, and the first thread of the second."""
    check(device, rng, case, case.group_size)


@cases(
    regress.guarded_store,
    limit=("argument",),
    type=(S16, S32, S64),
    group_size=(5, 16, 33),
    bound=regress.BOUNDS,
    standard=lambda case: case.group_size == 5 and case.bound.endswith("_first"),
)
def test_every_limit(device, rng, case):
    """From one that admits no thread to one that admits all."""
    for limit in range(-1, GROUPS * case.group_size):
        check(device, rng, case, limit, np.int32(limit))


@cases(
    regress.guarded_store,
    after=("group_first", "thread_first", "direct"),
    group_size=(5,),
    bound=("direct",),
)
def test_after_another_kernel(device, rng, case):
    """The other kernel is in the same module, and never runs."""
    check(device, rng, case, case.group_size)
