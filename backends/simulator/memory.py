"""The flat address space of a launch. Regions lie far apart, so a stray access meets nothing and is reported."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from lanewise.backends.simulator.faults import Fault, Unsupported
from lanewise.backends.simulator.syntax import PRIVATE_APERTURE, SHARED_APERTURE
from lanewise.model.arguments import Array
from lanewise.model.errors import Kind

# For what the hardware leaves undefined. It is a NaN as f32, twice over as f64, and in its upper half as f16.
POISON = 0x7FF5_DEAD
_SLOT_BITS = 40  # each region has a slot of this many address bits to itself
CODE_ADDRESS = 3 << _SLOT_BITS  # after null, and the two apertures
_FIRST_FREE_SLOT = 4
_READS, _WRITES, _UPDATES = "reads", "writes", "updates"
_Piece = tuple[Array, Array | slice, Array]  # a region's bytes, the lanes that use them, and their offsets


@dataclass(frozen=True)
class Region:
    """Some memory that a kernel may use."""

    name: str
    start: int
    size: int
    data: Array | None  # its bytes; None where they stand for a service that the simulator lacks
    writable: bool = True
    bases: Array | None = None  # if `data` holds a copy for each group or lane, where each lane's begins

    def part(self, lanes: Array) -> "Region":
        """As some of the lanes see it."""
        if self.bases is None or self.data is None:
            return self
        if self.start == PRIVATE_APERTURE:
            return private(self.size, int(lanes.sum()), self.data.reshape(len(lanes), -1)[lanes].ravel())
        return replace(self, bases=self.bases[lanes])


def private(size: int, lanes: int, data: Array | None = None) -> Region:
    """`size` bytes for each of that many lanes."""
    data = poisoned(size * lanes) if data is None else data
    return Region("private memory", PRIVATE_APERTURE, size, data, bases=size * np.arange(lanes))


def shared(size: int, groups: int, lanes: int) -> Region:
    """`size` bytes for each of that many groups, as a wave of each sees them."""
    bases = (size * np.arange(groups)).repeat(lanes)
    return Region("shared memory", SHARED_APERTURE, size, poisoned(size * groups), bases=bases)


def poisoned(size: int) -> Array:
    """That many bytes of poison."""
    return np.full(-(-size // 4), POISON, "<u4").view(np.uint8)[:size]


def free_address(index: int) -> int:
    """A place for a region. It is just below a multiple of 4 GiB, so that code which drops a carry goes astray."""
    return (_FIRST_FREE_SLOT + index << _SLOT_BITS) + (1 << _SLOT_BITS - 1) - 256


@cache
def item(size: int) -> np.dtype[Any]:
    """The type of what one lane loads or stores."""
    return np.dtype(f"V{size}")


class AddressSpace:
    """The regions that one wave sees."""

    def __init__(self, regions: Iterable[Region]) -> None:
        self._slots = {region.start >> _SLOT_BITS: region for region in regions}

    def plus(self, region: Region) -> "AddressSpace":
        return AddressSpace([*self._slots.values(), region])

    def part(self, lanes: Array) -> "AddressSpace":
        return AddressSpace(region.part(lanes) for region in self._slots.values())

    def private(self, offset: int | None, size: int) -> Array | None:
        """A view of each lane's item at one offset of its private memory, if that lies inside. Spills need no more."""
        if offset is None:
            return None
        region = self._slots[PRIVATE_APERTURE >> _SLOT_BITS]
        if region.data is None or offset + size > region.size:
            return None
        return np.ndarray(len(region.data) // region.size, item(size), region.data, offset, (region.size,))

    def read(self, lanes: Array, addresses: Array, size: int, *, least: int = 1) -> Array:
        """An item for each lane. A compiler may widen a load of fewer than `least` bytes to that."""
        found = np.empty(len(lanes), item(size))
        for data, chosen, offsets in self._located(lanes, addresses, size, _READS, _needed(size, least)):
            found[chosen] = _items(data, size)[offsets]
        return found

    def write(self, lanes: Array, addresses: Array, items: Array) -> None:
        """An item for each lane."""
        size = items.itemsize
        for data, chosen, offsets in self._located(lanes, addresses, size, _WRITES, size):
            _items(data, size)[offsets] = items[chosen]

    def cells(self, lanes: Array, addresses: Array, size: int) -> Iterator[tuple[int, Array]]:
        """For atomics: each lane, with a view of its bytes."""
        for index in np.flatnonzero(addresses % size)[:1]:
            raise Fault(Kind.CRASH, f"updates {size} bytes at {addresses[index]:#x}, which is not aligned")
        for data, chosen, offsets in self._located(lanes, addresses, size, _UPDATES, size):
            for lane, offset in zip(lanes[chosen].tolist(), offsets.tolist(), strict=True):
                yield lane, data[offset : offset + size]

    def _located(self, lanes: Array, addresses: Array, size: int, verb: str, needed: int) -> list[_Piece]:
        """Raises Stop unless the first `needed` bytes at each address lie in a region."""
        if not len(addresses):
            return []
        low, high = int(addresses[addresses.argmin()]), int(addresses[addresses.argmax()])
        if low >> _SLOT_BITS != high >> _SLOT_BITS:
            slots = addresses >> _SLOT_BITS
            return [
                (data, chosen, offsets)
                for chosen in (slots == slot for slot in np.unique(slots))
                for data, _, offsets in self._located(lanes[chosen], addresses[chosen], size, verb, needed)
            ]
        if not (region := self._slots.get(low >> _SLOT_BITS)):
            where = f"{int(addresses[0]) % 2**64:#x} in lane {lanes[0]}"
            raise Fault(Kind.OVERRUN, f"{verb} {size} bytes at {where}, which is in no buffer")
        if (data := region.data) is None:
            raise Unsupported(region.name)
        if verb is not _READS and not region.writable:
            raise Fault(Kind.OVERRUN, f"{verb} {region.name}, which is constant")
        offsets = addresses - region.start
        if low < region.start or high + size > region.start + region.size:
            _require_inside(region, lanes, offsets, size, verb, needed)
            first = int(offsets.min()) if region.bases is None else 0
            data, offsets = np.concatenate([data[first:], poisoned(size)]), offsets - first  # for a widened load
        return [(data, slice(None), offsets if region.bases is None else offsets + region.bases[lanes])]


def _items(data: Array, size: int) -> Array:
    """A view of the item that starts at each byte."""
    return np.ndarray(len(data) - size + 1, item(size), data, strides=(1,))


def _needed(size: int, least: int) -> int:
    """LLVM rounds an aligned load up to a power of two, and a scalar one to a whole word."""
    return 1 if size <= least else size // 2 + 1 if size.bit_count() == 1 else size


def _require_inside(region: Region, lanes: Array, offsets: Array, size: int, verb: str, needed: int) -> None:
    ends = offsets + np.where(offsets % size, size, needed)
    for index in np.flatnonzero((offsets < 0) | (ends > region.size))[:1]:
        where = f"{region.start + int(offsets[index]):#x} in lane {lanes[index]}"
        place = f"offset {offsets[index]} of {region.name}, which has {region.size} bytes"
        raise Fault(Kind.OVERRUN, f"{verb} {size} bytes at {where}: {place}")
