"""The inputs and the right answer of one shuffle, which both ways use. It needs NumPy alone."""

import numpy as np

LANES, SUB_GROUPS, GROUPS = 32, 3, 2
THREADS = SUB_GROUPS * LANES
SHAPE = (GROUPS, SUB_GROUPS, LANES)


def inputs(dtype, seed):
    """The kernel's three, of which it reads only the second: its mask and its operand are constants."""
    x = np.random.default_rng(seed).integers(0, 256, (*SHAPE, np.dtype(dtype).itemsize), np.uint8).view(dtype)
    return np.zeros(1, np.uint64), x.reshape(SHAPE), np.zeros(1, np.int32)


def answer(op, operand, x, *, clamps):
    """What each lane receives, and the lanes in which that is defined."""
    lane = np.arange(LANES)
    source = {"idx": 0 * lane + operand, "up": lane - operand, "down": lane + operand, "xor": lane ^ operand}[op]
    inside = (source >= 0) & (source < LANES)
    return x[..., np.where(inside, source, lane)], inside | clamps
