"""A launch's memory on an NVIDIA GPU: each segment by itself, with unmapped addresses on both sides.

The GPU maps pages of 2 MiB. What a segment leaves of them holds a known word, which a kernel of ours checks.
"""

import ctypes
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from ctypes import byref, c_size_t, c_uint64
from pathlib import Path
from typing import Any

import numpy as np

from lanewise.backends.runtimes.placement import UNMAPPED_BYTES, Placement, no_room
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import SEGMENT_ALIGNMENT, Launch

_VIRTUAL_MEMORY_SUPPORTED = 102  # a CUdevice_attribute
_PINNED, _ON_DEVICE, _READ_WRITE, _HOST_MAPPED = 1, 1, 3, 2
_OUT_OF_MEMORY = 2
_MOST_SPARE_BYTES = 1 << 24  # of an allocation that is kept from a larger launch
_THREADS = SEGMENT_ALIGNMENT // 16


class _AllocationProperties(ctypes.Structure):
    """A CUmemAllocationProp."""

    _fields_ = (
        *((name, ctypes.c_int) for name in ("type", "handle_types", "location_type", "device")),
        ("win32", ctypes.c_void_p),
        ("flags", c_uint64),
    )


class _Driver:
    """libcuda, with each call's status checked."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library

    def __getattr__(self, name: str) -> Callable[..., None]:
        function = getattr(self._library, name)

        def call(*arguments: object) -> None:
            if (status := function(*arguments)) == _OUT_OF_MEMORY:
                raise MemoryError
            if status:
                raise Failure(Kind.ERROR, f"{name} returned {status} while Lanewise placed the buffers")

        return call


class _Allocation:
    """Room for a segment at `address`. All the rest of it holds `word`."""

    def __init__(self, cuda: _Driver, device: int, size: int, word: int, *, virtual: bool) -> None:
        self._cuda, self._virtual, self.word = cuda, virtual, word
        self.size = size
        self._reserved = c_uint64()
        if virtual:
            self._map(device)
        else:  # as on some virtual GPUs. The space on both sides is then real, and is checked too.
            cuda.cuMemAlloc_v2(byref(self._reserved), c_size_t(size + 2 * UNMAPPED_BYTES))
        self.address = self._reserved.value + UNMAPPED_BYTES
        margin = 0 if virtual else UNMAPPED_BYTES
        self._start, self._end = self.address - margin, self.address + self.size + margin
        self._used = 0
        self._fill(self._start, self._end)

    def fits(self, size: int) -> bool:
        return size <= self.size <= size + _MOST_SPARE_BYTES

    def use(self, size: int) -> None:
        self._fill(self.address + size, self.address + self._used)
        self._used = size

    def unused(self) -> list[tuple[int, int]]:
        """Each start and end."""
        spans = (self._start, self.address), (self.address + self._used, self._end)
        return [(start, end) for start, end in spans if start < end]

    def free(self) -> None:
        if self._virtual:
            self._cuda.cuMemUnmap(c_uint64(self.address), c_size_t(self.size))
            self._cuda.cuMemAddressFree(self._reserved, c_size_t(self.size + 2 * UNMAPPED_BYTES))
        else:
            self._cuda.cuMemFree_v2(self._reserved)

    def _map(self, device: int) -> None:
        cuda, handle, page, zero = self._cuda, c_uint64(), c_size_t(), c_uint64(0)
        properties = _AllocationProperties(type=_PINNED, location_type=_ON_DEVICE, device=device)
        cuda.cuMemGetAllocationGranularity(byref(page), byref(properties), 0)
        self.size += -self.size % page.value
        size = c_size_t(self.size)
        cuda.cuMemCreate(byref(handle), size, byref(properties), zero)
        with ExitStack() as undo:
            try:
                reserved = c_size_t(self.size + 2 * UNMAPPED_BYTES)
                cuda.cuMemAddressReserve(byref(self._reserved), reserved, page, zero, zero)
                undo.callback(cuda.cuMemAddressFree, self._reserved, reserved)
                address = c_uint64(self._reserved.value + UNMAPPED_BYTES)
                cuda.cuMemMap(address, size, zero, handle, zero)
                undo.callback(cuda.cuMemUnmap, address, size)
            finally:
                cuda.cuMemRelease(handle)  # the memory goes when it is unmapped
            cuda.cuMemSetAccess(address, size, (ctypes.c_int * 3)(_ON_DEVICE, device, _READ_WRITE), c_size_t(1))
            undo.pop_all()

    def _fill(self, start: int, end: int) -> None:
        if start < end:
            self._cuda.cuMemsetD32_v2(c_uint64(start), ctypes.c_uint(self.word), c_size_t((end - start) // 4))


class GuardedMemory:
    """Allocations that are kept from launch to launch, since mapping one takes longer than a small launch."""

    def __init__(self, library: ctypes.CDLL, device: int, load: Callable[[bytes], Any]) -> None:
        """`load` makes a CuPy module. The device's context must be current."""
        self._cuda, self._device = _Driver(library), device
        supported, found = ctypes.c_int(), ctypes.c_void_p()
        self._cuda.cuDeviceGetAttribute(byref(supported), _VIRTUAL_MEMORY_SUPPORTED, device)
        self._virtual = bool(supported.value)
        self._cuda.cuMemHostAlloc(byref(found), c_size_t(8), _HOST_MAPPED)  # which the GPU sees at the same address
        self._found = c_uint64.from_address(found.value or 0)
        self._found.value = 0
        self._module = load(Path(__file__).with_name("guard_check.ptx").read_bytes() + b"\0")
        self._check = self._module.get_function("lanewise_guard_check")
        self._allocations: dict[int, _Allocation] = {}

    def place(self, launch: Launch) -> list[Placement]:
        placements = []
        for index, (start, end) in enumerate(launch.segments):
            size = _aligned(end - start)
            if not ((kept := self._allocations.get(index)) and kept.fits(size)):
                self._allocate([_aligned(last - first) for first, last in launch.segments])
                kept = self._allocations[index]
            kept.use(size)
            placements.append(Placement(start, end, kept.address))
        return placements

    def start_check(self, placements: Sequence[Placement]) -> None:
        """Queue it behind the kernel."""
        found = np.uint64(ctypes.addressof(self._found))
        for allocation in map(self._allocations.__getitem__, range(len(placements))):
            for start, end in allocation.unused():
                arguments = np.uint64(start), np.uint32(allocation.word), found
                self._check(((end - start) // SEGMENT_ALIGNMENT, 1, 1), (_THREADS, 1, 1), arguments, 0)

    def finish_check(self, launch: Launch, placements: Sequence[Placement]) -> None:
        """Once the GPU is idle. After a Failure, this memory must not be used again."""
        if not (stray := self._found.value):
            return
        start, end, address = min(placements, key=lambda each: max(each.address - stray, stray - _end_of(each)))
        offset = start + stray - address
        held = [span for span in launch.buffers if start <= span[0] <= end] or [(start, end)]
        first, last = min(held) if offset < start else max(held)
        distance = f"{first - offset} bytes before" if offset < start else f"{offset - last} bytes past"
        buffer = launch.name_of((first, last))
        raise Failure(Kind.OVERRUN, f"the kernel changed memory outside its outputs, about {distance} {buffer}")

    def _allocate(self, sizes: Sequence[int]) -> None:
        """All that a launch lacks, once whatever could be in its way is freed."""
        self._keep_only(sizes)
        try:
            for index, size in enumerate(sizes):
                if index not in self._allocations:
                    # Were two alike, copying from past the end of one to past the end of the other would not show.
                    word = int.from_bytes(bytes((start + index) % 251 + 2 for start in (0x9D, 0x35, 0xC6, 0x58)))
                    self._allocations[index] = _Allocation(self._cuda, self._device, size, word, virtual=self._virtual)
        except MemoryError:
            self._keep_only(())  # other workers share the GPU
            raise no_room(sum(sizes)) from None

    def _keep_only(self, sizes: Sequence[int]) -> None:
        """The allocations that fit `sizes`, and the small ones beyond them."""
        for index, kept in list(self._allocations.items()):
            if not kept.fits(sizes[index] if index < len(sizes) else 0):
                self._allocations.pop(index).free()


def _aligned(size: int) -> int:
    return size + -size % SEGMENT_ALIGNMENT


def _end_of(placement: Placement) -> int:
    return placement.address + placement.end - placement.start
