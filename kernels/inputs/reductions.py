"""Operands for reductions in memory, and the pieces of a bulk copy."""

import numpy as np

from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.types import F32, Type
from lanewise.model.arguments import Array
from lanewise.oracles.formats import finfo


def operands(rng: np.random.Generator, type: Type, shape: tuple[int, ...]) -> Array:
    """Half are any bits, and half are close together, so that they tie, wrap `inc` and `dec`, or round.

    No floating-point value is zero or NaN, nor is an f32 so small that it or a sum could be flushed.
    """
    values = random_bits(rng, type, shape).view(type.dtype)
    if type.is_integer:
        return np.where(rng.random(shape) < 0.5, values, rng.integers(-2, 4, shape).astype(type.dtype))
    with np.errstate(invalid="ignore"):
        size = np.abs(values.astype(np.float64))
    usable = (size > (2.0**-100 if type is F32 else 0)) & (size <= float(finfo(type.dtype).max))
    close = rng.uniform(0.25, 4, shape) * rng.choice([-1, 1], shape)
    return np.where(usable & (rng.random(shape) < 0.5), values, close.astype(type.dtype))


def pieces(rng: np.random.Generator, count: int, bytes: int) -> Array:
    """Rows of a start in the source, a start in the destination and a size: all multiples of 16, and none overlapping.

    The first has the least size, and the second the most.
    """
    room = bytes // count // 16
    sizes = np.r_[1, room, rng.integers(1, room, count - 2)]
    starts = [rng.permutation(count) * room + rng.integers(0, room - sizes, endpoint=True) for _ in range(2)]
    return np.asarray(16 * np.stack([*starts, sizes], axis=1), np.uint32)
