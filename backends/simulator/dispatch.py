"""What the runtime and the hardware set up before a kernel starts.

See "Initial Kernel Execution State" in LLVM's "User Guide for AMDGPU Backend".
"""

import math
import struct
from collections.abc import Iterator

import numpy as np

from lanewise.backends.formats import amd_code_object
from lanewise.backends.simulator import memory, registers
from lanewise.backends.simulator.addressing import PRIVATE_RESOURCE
from lanewise.backends.simulator.code_object import CodeObject
from lanewise.backends.simulator.control import checked_mode
from lanewise.backends.simulator.lockstep import scalar_of
from lanewise.backends.simulator.memory import AddressSpace, Region, free_address, poisoned
from lanewise.backends.simulator.syntax import PRIVATE_APERTURE, SHARED_APERTURE, TTMP
from lanewise.backends.simulator.wave import WORD, Wave
from lanewise.model.arguments import Array
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Launch, Span, as_bytes
from lanewise.support.signature import check_sizes

_PRELOAD_HEADER_BYTES = 256
_WIDEST_LOAD = 64  # bytes
_BATCH_LANES, _BATCH_BYTES = 2048, 1 << 25  # limits on the groups that run in lockstep
_MOST_COOPERATING = 1 << 20  # threads, which is more than any of these chips holds
_SERVICES = {
    "hidden_hostcall_buffer": "printf or assert",
    "hidden_printf_buffer": "printf",
    "hidden_heap_v1": "malloc",
    "hidden_multigrid_sync_arg": "a grid's barrier in a launch that is not cooperative",
    "hidden_queue_ptr": "the HSA queue",
}


class Dispatch:
    """One launch of one kernel. Raises Failure if the launch does not fit the kernel."""

    def __init__(self, code: CodeObject, launch: Launch) -> None:
        self._chip, self._launch, self.kernel = code.chip, launch, code.descriptor(launch.entry)
        if (threads := math.prod(launch.threads)) > self.kernel.most_threads:
            limit = f"at most {self.kernel.most_threads} threads in a group, not {threads}"
            raise Failure(Kind.LAUNCH, f"{launch.entry} was built for {limit}")
        amd_code_object.require_grid_fits(launch)
        self._unallocated = self.kernel.unallocated(code.chip)
        self._regions = [code.region]
        self._services = {kind: self._add(name, None) for kind, name in _SERVICES.items()}
        if launch.cooperative:
            self._services["hidden_multigrid_sync_arg"] = self._add("the grid's barrier", self._grid_info())
        self._placed: dict[Span, int] = {}
        self._arguments = self._argument_segment()
        arguments = self._add("the kernel's arguments", self._arguments, writable=False)
        packet = self._add("the dispatch packet", self._packet(arguments), writable=False)
        self._user_registers = list(self._preamble(packet, arguments))
        self._memory = AddressSpace(self._regions)

    def batches(self) -> Iterator[list[Wave]]:
        """The waves of some groups at a time. Each stands for the same wave of all those groups."""
        lanes, launch = self._chip.lanes, self._launch
        shared_bytes, total = self.kernel.shared_bytes + launch.shared_bytes, math.prod(launch.groups)
        waves = -(-math.prod(launch.threads) // lanes)
        lane_bytes = self.kernel.private_bytes + 4 * registers.vector_count(~self._unallocated)
        count = max(1, min(_BATCH_LANES // lanes, _BATCH_BYTES // (shared_bytes + waves * lanes * lane_bytes)))
        for first in range(0, total, count):
            groups = np.arange(first, min(first + count, total))
            space = self._memory.plus(memory.shared(shared_bytes, len(groups), lanes))
            yield [self._wave(groups, number, space) for number in range(waves)]

    def _add(self, name: str, data: bytearray | memoryview | None, *, writable: bool = True) -> int:
        octets = None if data is None else np.frombuffer(data, np.uint8)
        address = free_address(len(self._regions))
        self._regions.append(Region(name, address, len(data or ""), octets, writable))
        return address

    def _address(self, offset: int) -> int:
        """Two pointers into one buffer share its region, so that a kernel can compare them."""
        launch = self._launch
        span = start, end = next(span for span in launch.buffers or launch.segments if span[0] <= offset <= span[1])
        if span not in self._placed:
            self._placed[span] = self._add(launch.name_of(span), memoryview(launch.memory)[start:end])
        return self._placed[span] + offset - start

    def _argument_segment(self) -> bytearray:
        launch, parameters = self._launch, self.kernel.parameters
        declared = [each for each in parameters if not each.kind.startswith("hidden_")]
        check_sizes(launch, [each.size for each in declared])
        # A compiler may load whole words, or several at once, past the last argument.
        segment = bytearray(poisoned(self.kernel.argument_bytes + _WIDEST_LOAD))
        for parameter, argument in zip(declared, launch.arguments, strict=True):
            segment[parameter.offset : parameter.offset + parameter.size] = as_bytes(argument, self._address)
        hidden = self._hidden_arguments()
        for kind, offset, size in parameters:
            if kind.startswith("hidden_"):
                segment[offset : offset + size] = hidden.get(kind, 0).to_bytes(size, "little")
        return segment

    def _hidden_arguments(self) -> dict[str, int]:
        """The others are 0: offsets, remainders, and pointers that only OpenCL has."""
        launch = self._launch
        return {
            **{f"hidden_block_count_{axis}": count for axis, count in zip("xyz", launch.groups, strict=True)},
            **{f"hidden_group_size_{axis}": count for axis, count in zip("xyz", launch.threads, strict=True)},
            "hidden_grid_dims": 3,
            "hidden_dynamic_lds_size": launch.shared_bytes,
            "hidden_shared_base": SHARED_APERTURE >> 32,
            "hidden_private_base": PRIVATE_APERTURE >> 32,
            **self._services,
        }

    def _grid_info(self) -> bytearray:
        """The mg_info through which ROCm's device library makes a barrier for all groups: one grid, on one GPU."""
        groups = math.prod(self._launch.groups)
        if (threads := groups * math.prod(self._launch.threads)) > _MOST_COOPERATING or groups > 0xFFFF:
            sizes = f"{groups} groups, with {threads} threads in all"
            raise Failure(Kind.LAUNCH, f"{self._launch.entry} has {sizes}: more than can run at once, to cooperate")
        return bytearray(struct.pack("<12xI8xQ8xI4x", 1, threads, groups))

    def _packet(self, arguments: int) -> bytearray:
        """An hsa_kernel_dispatch_packet_t."""
        launch, kernel = self._launch, self.kernel
        grid = map(math.prod, zip(launch.groups, launch.threads, strict=True))
        sizes = kernel.private_bytes, kernel.shared_bytes + launch.shared_bytes
        return bytearray(struct.pack("<2x4H2x5I8xQ16x", 3, *launch.threads, *grid, *sizes, arguments))

    def _preamble(self, packet: int, arguments: int) -> Iterator[int]:
        """The user SGPRs that the kernel asks for, and then the arguments that it wants preloaded."""
        pointers = packet, self._services["hidden_queue_ptr"], arguments, 0, 0  # the last: dispatch id, flat scratch
        offered = PRIVATE_RESOURCE, *((each & WORD, each >> 32) for each in pointers), (self.kernel.private_bytes,)
        for bit, words in enumerate(offered):
            if self.kernel.properties >> bit & 1:
                yield from words
        first, count = divmod(self.kernel.preload, 128)
        yield from struct.unpack_from(f"<{count}I", self._arguments, 4 * first)

    def _wave(self, groups: Array, number: int, space: AddressSpace) -> Wave:
        kernel, chip = self.kernel, self._chip
        space = space.plus(memory.private(kernel.private_bytes, len(groups) * chip.lanes))
        mode = checked_mode(kernel.mode(chip))
        wave = Wave(
            chip.lanes, space, mode=mode, count=len(groups), forbidden=self._unallocated, bias=self._launch.bias
        )
        wave.groups, wave.number = groups, number
        wave.next = kernel.entry + _PRELOAD_HEADER_BYTES * bool(kernel.preload % 128)

        wave.scalar[: len(self._user_registers)] = self._user_registers
        place = np.unravel_index(groups, self._launch.groups, "F")
        x, y, z = (scalar_of(axis.tolist()) for axis in place)
        if chip.generation < 12:  # after them come the group's info and the wave's scratch offset
            system = [value for value, wanted in zip((x, y, z, 0, 0), kernel.system_registers, strict=True) if wanted]
            wave.scalar[kernel.user_registers : kernel.user_registers + len(system)] = system
        else:  # in the trap handler's registers. LLVM relies on a z that was not asked for being 0.
            wave.scalar[TTMP + 7 : TTMP + 10] = y | z * kernel.system_registers[2] << 16, number << 25, x

        width, height, _ = self._launch.threads
        thread = number * chip.lanes + wave.shape.lane
        exists = thread < math.prod(self._launch.threads)
        packed = thread % width | thread // width % height << 10 | thread // (width * height) << 20
        wave.vector[0, exists] = packed[exists] % 2 ** (10 * kernel.thread_axes)
        wave.set_exec(wave.shape.mask_of(exists))
        return wave
