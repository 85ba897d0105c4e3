"""Inputs for the code around collectives. The last axis is the lane, or the items that are compared."""

import numpy as np

from lanewise.kernels.inputs.lanes import Shape, edge_bits, random_bits
from lanewise.kernels.types import Type
from lanewise.model.arguments import Array


def negatable(rng: np.random.Generator, type: Type, shape: Shape) -> Array:
    """Numbers small and large, but never a signed type's least, whose negation overflows, nor a zero with a sign."""
    if not type.is_integer:
        return np.asarray(rng.uniform(1, 2, shape) * rng.choice([-64, -4, -1, 1, 4, 64], shape)).astype(type.dtype)
    least, most = type.limits
    values = rng.integers(least + type.is_signed, most, shape, type.dtype, endpoint=True)
    small = np.array([0, 1, -1, 5, 9, -9]).astype(type.dtype)
    edges = np.append(small, np.array([most, least + 1], type.dtype))
    return np.where(rng.random(shape) < 0.25, rng.choice(edges, shape), values)


def with_edges(rng: np.random.Generator, type: Type, shape: Shape) -> Array:
    """Integers, of which half are edge values."""
    bits = np.where(rng.random(shape) < 0.5, rng.choice(edge_bits(type), shape), random_bits(rng, type, shape))
    return bits.view(type.dtype)


def with_ties(rng: np.random.Generator, values: Array) -> Array:
    """Each row draws from a few of its values: in the first from one, and in later ones from ever more."""
    *rows, length = values.shape
    choices = np.geomspace(1, length, np.prod(rows)).round().astype(int).reshape(*rows, 1)
    return np.take_along_axis(values, rng.integers(0, choices, values.shape), -1)


def whole_numbers(rng: np.random.Generator, type: Type, shape: Shape, most: int) -> Array:
    """From -`most` to `most`, but never 0."""
    return np.asarray(rng.integers(1, most, shape, endpoint=True) * rng.choice([-1, 1], shape)).astype(type.dtype)
