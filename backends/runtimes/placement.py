"""Where the segments of a launch's memory lie on a device."""

import ctypes
import mmap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from lanewise.model.errors import Failure, Kind, MachineFault, State
from lanewise.model.interface import LARGE_LAUNCH_BYTES

UNMAPPED_BYTES = 1 << 26  # on each side of a segment, so that a stray write faults
_LIBC = ctypes.CDLL(None)


class Placement(NamedTuple):
    """A part of a launch's memory, and where it lies on the device."""

    start: int
    end: int
    address: int


def holding(offset: int, placements: Sequence[Placement]) -> Placement:
    """The part in which a buffer starts. An empty buffer may be all of its part."""
    return next(placement for placement in placements if placement.start <= offset <= placement.end)


def address_of(offset: int, placements: Sequence[Placement]) -> int:
    """Where an offset into the launch's memory lies on the device."""
    placement = holding(offset, placements)
    return placement.address + offset - placement.start


def with_guard_pages(size: int) -> int:
    """How much of a CPU's memory `between_guard_pages` needs for a segment."""
    return size + 2 * (UNMAPPED_BYTES + mmap.PAGESIZE)


@contextmanager
def between_guard_pages(allocation: int, size: int) -> Iterator[int]:
    """The address for a segment within an allocation, whose other pages fault meanwhile."""
    before = allocation + -allocation % mmap.PAGESIZE
    guards = before, before + UNMAPPED_BYTES + size + -size % mmap.PAGESIZE
    _protect(guards, 0)
    try:
        yield before + UNMAPPED_BYTES
    finally:
        _protect(guards, mmap.PROT_READ | mmap.PROT_WRITE)


def _protect(guards: Sequence[int], access: int) -> None:
    if any(_LIBC.mprotect(ctypes.c_void_p(start), ctypes.c_size_t(UNMAPPED_BYTES), access) for start in guards):
        raise MachineFault(
            State.BROKEN, "the system refused to create guard pages around a buffer", "raise vm.max_map_count"
        )


def no_room(size: int) -> Failure | MachineFault:
    """What to raise when a GPU has no memory for `size` bytes of buffers."""
    cause = f"the GPU does not have enough free memory for {size} bytes of buffers"
    if size < LARGE_LAUNCH_BYTES:
        return MachineFault(State.BROKEN, cause, "stop the other processes that use its memory, or run fewer workers")
    return Failure(Kind.LAUNCH, f"{cause}; split the launch")
