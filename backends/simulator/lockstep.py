"""The same wave of several groups can run in lockstep, as one long vector, which is far quicker than one by one.

A scalar is then an int if it is the same in all those waves, and otherwise an array with an int for each. Python's
operators work on both. The waves of one group never run in lockstep, since that would hide a missing barrier.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lanewise.model.arguments import Array

Scalar = Any  # an int, or an array of objects that are ints


class Diverged(Exception):
    """The waves cannot run an instruction together. It has changed nothing, so each part can try it again."""

    def __init__(self, chosen: Array) -> None:
        self.chosen = chosen  # some of the waves, but not all


def scalar_of(values: Sequence[int]) -> Scalar:
    """From each wave's value."""
    return values[0] if values.count(values[0]) == len(values) else np.array(values, object)


def uniform(value: Scalar) -> int:
    """Raises Diverged unless it is the same in all the waves."""
    if isinstance(value, int):
        return value
    if not (like_first := np.asarray(value == value[0])).all():
        raise Diverged(like_first)
    return int(value[0])


def in_each_wave(function: Callable[..., tuple[int, ...]], values: Sequence[Scalar]) -> Sequence[Scalar]:
    """Apply a function of ints."""
    for value in values:
        if type(value) is np.ndarray:
            columns = ([each] * len(value) if isinstance(each, int) else each.tolist() for each in values)
            return [scalar_of(results) for results in zip(*map(function, *columns), strict=True)]
    return function(*values)


class Shape(NamedTuple):
    """How many waves there are, and how many lanes in each. A vector has the lanes of one wave after another."""

    waves: int
    lanes: int

    @property
    def width(self) -> int:
        return self.waves * self.lanes

    @property
    def lane(self) -> Array:
        """For each place in a vector, its number within its wave."""
        return _places(self)[1]

    @property
    def first_lane(self) -> Array:
        """For each place in a vector, where its wave begins."""
        return _places(self)[0]

    def spread(self, value: Scalar, type: type[np.generic]) -> Array:
        """A scalar as a vector."""
        return _filled(value, np.dtype(type), self) if isinstance(value, int) else value.astype(type).repeat(self.lanes)

    def lanes_in(self, mask: Scalar) -> Array:
        """A lane mask as a vector of booleans."""
        return _uniform_lanes(mask, self) if isinstance(mask, int) else _unpacked(mask.astype("<u8"), self.lanes)

    def mask_of(self, lanes: Array) -> Scalar:
        """The reverse of `lanes_in`."""
        return scalar_of(np.packbits(lanes, bitorder="little").view("<u8" if self.lanes == 64 else "<u4").tolist())


def _constant(array: Array) -> Array:
    array.flags.writeable = False
    return array


@lru_cache
def _places(shape: Shape) -> tuple[Array, Array]:
    wave, lane = np.divmod(np.arange(shape.width), shape.lanes)
    return _constant(wave * shape.lanes), _constant(lane)


@lru_cache(maxsize=1024)
def _filled(value: int, type: np.dtype[Any], shape: Shape) -> Array:
    return _constant(np.full(shape.width, value, type))


@lru_cache(maxsize=1024)
def _uniform_lanes(mask: int, shape: Shape) -> Array:
    return _constant(_unpacked(np.full(shape.waves, mask, "<u8"), shape.lanes))


def _unpacked(masks: Array, lanes: int) -> Array:
    return np.unpackbits(masks[:, None].view(np.uint8), 1, lanes, "little").view(bool).ravel()
