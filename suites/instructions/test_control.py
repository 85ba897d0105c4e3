"""Indirect branches and calls on which lanes part, threads that exit in a loop, and memory on the stack.

Not assumed: where on the stack an allocation lies, but for its alignment.
"""

import numpy as np

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.instructions import control
from lanewise.kernels.instructions.control import FACTORS, MOST_WORDS, STACK_TURNS, STEPS
from lanewise.kernels.types import U32

THREADS = 128
LEVELS = ("default", "off")


def is_default(case):
    return case.level == "default"


@cases(control.dispatch, by=("brx.idx", "brx.idx.uni", "call"), level=LEVELS, standard=is_default)
def test_dispatch(device, rng, case):
    together = 32 if case.by.endswith(".uni") else 1
    targets = rng.integers(0, len(FACTORS), (STEPS, THREADS // together), np.uint32).repeat(together, axis=1)
    x = random_bits(rng, U32, THREADS)
    (y,) = device.launch(case.kernel, targets, x, Out(THREADS, np.uint32), threads=THREADS)
    for target in targets:
        x = x ^ (x * np.uint32(FACTORS)[target] + target) << 1
    assert_exact(y, x)


@cases(control.exits, level=LEVELS, standard=is_default)
def test_exit(device, rng, case):
    """Some threads never exit early, and the first warp does so as one."""
    last_steps = rng.integers(0, STEPS + 2, THREADS, np.int32)
    last_steps[:32] = STEPS // 2
    x = random_bits(rng, U32, (STEPS, THREADS))
    (y,) = device.launch(case.kernel, last_steps, x, InOut(~x), threads=THREADS)
    assert_exact(y, np.where(np.arange(STEPS)[:, None] <= last_steps, x, ~x))


@cases(
    control.stack, alignment=(4, 16, 64), level=LEVELS, standard=lambda case: is_default(case) and case.alignment > 4
)
def test_stack(device, rng, case):
    """Each thread numbers the words of its allocations, which have sizes of their own, and adds them up."""
    sizes = rng.integers(1, MOST_WORDS + 1, (THREADS, 1 + STACK_TURNS), np.uint32)
    x = random_bits(rng, U32, THREADS)
    outputs = Out(THREADS, np.uint32), Out((THREADS, 2), np.uint64)
    sums, errors = device.launch(case.kernel, sizes, x, *outputs, threads=THREADS)
    count = sizes.sum(axis=1, dtype=np.uint32)
    assert_exact(sums, count * x + count * (count - 1) // 2)
    assert_exact(errors, np.uint64(0))  # of alignment, and of the stack pointer after the loop
