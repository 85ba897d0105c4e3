"""The flat address space of a launch. Regions lie far apart, so a stray access meets nothing and is reported."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from lanewise.backends.simulator.faults import Fault, Unsupported
from lanewise.model.arguments import Array
from lanewise.model.errors import Kind

# For what the hardware leaves undefined. It is a NaN as f32, twice over as f64, and in its upper half as f16.
POISON = 0x7FF5_DEAD
_SLOT_BITS = 40  # each region has a slot of this many address bits to itself
CODE_ADDRESS = 3 << _SLOT_BITS  # after null, and the two apertures
_FIRST_FREE_SLOT = 4


@dataclass(frozen=True)
class Region:
    """Some memory that a kernel may use."""

    name: str
    start: int
    size: int
    data: Array | None  # its bytes; None where they stand for a service that the simulator lacks
    writable: bool = True
    per_lane: bool = False  # whether `data` holds `size` bytes for each lane


def poisoned(size: int) -> Array:
    """That many bytes of poison."""
    return np.full(-(-size // 4), POISON, "<u4").view(np.uint8)[:size]


def free_address(index: int) -> int:
    """A place for a region. It is just below a multiple of 4 GiB, so that code which drops a carry goes astray."""
    return (_FIRST_FREE_SLOT + index << _SLOT_BITS) + (1 << _SLOT_BITS - 1) - 256


class AddressSpace:
    """The regions that one wave sees."""

    def __init__(self, regions: Iterable[Region]) -> None:
        self._slots = {region.start >> _SLOT_BITS: region for region in regions}

    def plus(self, region: Region) -> "AddressSpace":
        return AddressSpace([*self._slots.values(), region])

    def read(self, lanes: Array, addresses: Array, size: int, *, least: int = 1) -> Array:
        """A row of `size` bytes for each lane. A compiler may widen a load that is aligned to `least` or more."""
        found = np.empty((len(lanes), size), np.uint8)
        for data, chosen, offsets in self._located(lanes, addresses, size, "reads", _needed(size, least)):
            found[chosen] = data.take(offsets[:, None] + np.arange(size), mode="clip")
        return found

    def write(self, lanes: Array, addresses: Array, rows: Array) -> None:
        """A row of bytes for each lane."""
        size = rows.shape[1]
        for data, chosen, offsets in self._located(lanes, addresses, size, "writes", size):
            data[offsets[:, None] + np.arange(size)] = rows[chosen]

    def cells(self, lanes: Array, addresses: Array, size: int) -> Iterator[tuple[int, Array]]:
        """For atomics: each lane, with a view of its bytes."""
        if (unaligned := np.flatnonzero(addresses % size)).size:
            lane, address = lanes[unaligned[0]], addresses[unaligned[0]]
            raise Fault(Kind.CRASH, f"updates {size} bytes at {address:#x} in lane {lane}, which is not aligned")
        for data, chosen, offsets in self._located(lanes, addresses, size, "updates", size):
            for lane, offset in zip(lanes[chosen].tolist(), offsets.tolist(), strict=True):
                yield lane, data[offset : offset + size]

    def _located(
        self, lanes: Array, addresses: Array, size: int, verb: str, needed: int
    ) -> Iterator[tuple[Array, Array | slice, Array]]:
        slots = addresses >> _SLOT_BITS
        distinct = set(slots.tolist())
        for slot in distinct:
            chosen = slice(None) if len(distinct) == 1 else slots == slot
            if not (region := self._slots.get(slot)):
                where = f"{int(addresses[chosen][0]) % 2**64:#x} in lane {lanes[chosen][0]}"
                raise Fault(Kind.OVERRUN, f"{verb} {size} bytes at {where}, which is in no buffer")
            if region.data is None:
                raise Unsupported(region.name)
            if verb != "reads" and not region.writable:
                raise Fault(Kind.OVERRUN, f"{verb} {region.name}, which is constant")
            offsets = addresses[chosen] - region.start
            if offsets.min() < 0 or offsets.max() + size > region.size:
                _require_inside(region, lanes[chosen], offsets, size, verb, needed)
            yield region.data, chosen, offsets + lanes[chosen] * region.size if region.per_lane else offsets


def _needed(size: int, least: int) -> int:
    """LLVM rounds an aligned load up to a power of two, and a scalar one to a whole word."""
    return 1 if size <= least else size // 2 + 1 if size.bit_count() == 1 else size


def _require_inside(region: Region, lanes: Array, offsets: Array, size: int, verb: str, needed: int) -> None:
    ends = offsets + np.where(offsets % size, size, needed)
    for index in np.flatnonzero((offsets < 0) | (ends > region.size))[:1]:
        where = f"{region.start + int(offsets[index]):#x} in lane {lanes[index]}"
        place = f"offset {offsets[index]} of {region.name}, which has {region.size} bytes"
        raise Fault(Kind.OVERRUN, f"{verb} {size} bytes at {where}: {place}")
