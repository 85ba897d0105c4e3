"""Nested tuples of integers, in which shapes, strides and coordinates are written."""

import math
from collections.abc import Iterator
from typing import TypeAlias

Nested: TypeAlias = "int | tuple[Nested, ...]"


def flatten(nested: Nested) -> tuple[int, ...]:
    """The integers at every depth, from left to right."""
    return tuple(leaf for part in nested for leaf in flatten(part)) if isinstance(nested, tuple) else (nested,)


def product(nested: Nested) -> int:
    """All the integers multiplied together, which for a shape is its size."""
    return math.prod(flatten(nested))


def shaped_like(profile: Nested, leaves: Iterator[int]) -> Nested:
    """The next `leaves`, nested as `profile` is."""
    return tuple(shaped_like(part, leaves) for part in profile) if isinstance(profile, tuple) else next(leaves)


def congruent(one: Nested, other: Nested) -> bool:
    """Whether the two are nested in the same way."""
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(map(congruent, one, other))
    return not isinstance(one, tuple) and not isinstance(other, tuple)


def compact_strides(shape: Nested) -> Nested:
    """The strides under which the first leaf runs fastest and no offset is left out."""
    extents = flatten(shape)
    return shaped_like(shape, (math.prod(extents[:position]) for position in range(len(extents))))
