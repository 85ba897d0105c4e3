"""Inputs for the reductions, scans and sorts of whole sequences. The last axis is the sequence."""

import numpy as np

from lanewise.kernels.inputs import idioms, lanes
from lanewise.kernels.inputs.lanes import Shape
from lanewise.kernels.types import Type
from lanewise.model.arguments import Array


def terms(rng: np.random.Generator, op: str, type: Type, shape: Shape) -> Array:
    """Values that `op` combines exactly, however they are grouped. Row i has its extreme at place i."""
    if op == "compose":  # an even factor would soon hide all that came before it
        return lanes.random_bits(rng, type, shape) | np.uint32(1 << 16)
    return lanes.terms(rng, op, type, shape)


def tied_keys(rng: np.random.Generator, type: Type, shape: Shape) -> Array:
    """Keys that differ in any of their bits, and repeat: in the first row all are one. None is NaN or a signed zero."""
    return idioms.with_ties(rng, idioms.negatable(rng, type, shape))
