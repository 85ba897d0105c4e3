"""Operands for D = A B + C."""

import math

import numpy as np

from lanewise.arguments import Array
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import Type

Operands = tuple[Array, Array, Array]


def exact(rng: np.random.Generator, atom: Atom, m: int, n: int, k: int, batch: tuple[int, ...] = ()) -> Operands:
    """Operands for which every partial sum, in any order, is representable. Integers take their whole range."""
    shapes = (*batch, m, k), (*batch, k, n), (*batch, m, n)
    if atom.c.is_integer:
        a, b, c = (
            _any_integers(rng, type, shape) for type, shape in zip((atom.a, atom.b, atom.c), shapes, strict=True)
        )
        return a, b, c
    half = 1 << atom.c.precision - 1  # of the accumulator's range goes to the products, and half to C
    most_a = min(1 << atom.a.precision, math.isqrt(half // k))
    most_b = min(1 << atom.b.precision, half // (k * most_a))
    return (
        _whole_numbers(rng, atom.a, most_a, shapes[0]),
        _whole_numbers(rng, atom.b, most_b, shapes[1]),
        _whole_numbers(rng, atom.c, half - 1, shapes[2]),
    )


def _any_integers(rng: np.random.Generator, type: Type, shape: tuple[int, ...]) -> Array:
    return rng.integers(*type.limits, shape, endpoint=True).astype(type.dtype)


def _whole_numbers(rng: np.random.Generator, type: Type, most: int, shape: tuple[int, ...]) -> Array:
    """None is 0, so that every product counts."""
    return np.asarray(rng.integers(1, most, shape, endpoint=True) * rng.choice([-1, 1], shape)).astype(type.dtype)
