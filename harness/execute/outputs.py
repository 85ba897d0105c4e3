"""The way back from an output array, or a view of one, to the launch that made it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lanewise.model.arguments import Array

if TYPE_CHECKING:
    from lanewise.execute.call import Call

# Huge, or NaN, in every floating-point type. Were it near 0, a kernel that adds to its output would pass.
POISON = 0xFE


@dataclass(frozen=True)
class Geometry:
    groups: int
    threads: int
    sub_group_size: int | None


class Returned(bytearray):
    """The memory that a launch brought back. Its outputs are views of this."""

    call: "Call"
    geometry: Geometry
    relaunch: Callable[[], bytearray]

    @cached_property
    def relaunched(self) -> bytearray:
        """The memory of a second launch, whose outputs began as the poison's complement."""
        return self.relaunch()

    def with_poison_flipped(self, view: Array) -> Array:
        """The same elements as `view`, from that second launch."""
        return self.same_view_of(self.relaunched, view)

    def same_view_of(self, other: bytearray, view: Array) -> Array:
        return np.ndarray(view.shape, view.dtype, other, self.offset_of(view), view.strides)

    def offset_of(self, view: Array) -> int:
        return view.ctypes.data - np.frombuffer(self, np.uint8).ctypes.data


def origin(array: Array) -> Returned | None:
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return owner if isinstance(owner, Returned) else None


def bits(array: Array) -> Array:
    """Each element's bits, as something that compares for equality."""
    size = array.dtype.itemsize
    return array.view(f"u{size}" if size in (1, 2, 4, 8) else f"V{size}")


def filled_with(byte: int, array: Array) -> Array:
    """Which elements consist of `byte` alone."""
    pattern = np.full(array.dtype.itemsize, byte, np.uint8).view(bits(array).dtype)[0]
    return np.asarray(bits(array) == pattern)
