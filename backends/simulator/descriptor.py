"""What a kernel asks of its dispatch. See "Kernel Descriptor" in LLVM's "User Guide for AMDGPU Backend"."""

import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

from lanewise.backends.simulator import registers
from lanewise.backends.simulator.memory import CODE_ADDRESS
from lanewise.backends.simulator.syntax import ACCUMULATORS
from lanewise.backends.simulator.wave import Chip

_LAYOUT = struct.Struct("<3I4xq20x3I2H")
_USES_DYNAMIC_STACK = 1 << 11
_DYNAMIC_STACK_BYTES = 1 << 14  # for each lane, where the compiler cannot tell how much it needs


class Parameter(NamedTuple):
    """A field of the kernel's argument segment."""

    kind: str  # the runtime fills those that begin with "hidden_"
    offset: int
    size: int


@dataclass(frozen=True)
class Descriptor:
    """A descriptor's fields, and some of its kernel's metadata."""

    shared_bytes: int
    private_bytes: int
    argument_bytes: int
    entry: int
    resources: tuple[int, int, int]  # COMPUTE_PGM_RSRC1 to 3
    properties: int
    preload: int
    parameters: tuple[Parameter, ...]
    most_threads: int

    @classmethod
    def read(cls, image: bytearray, address: int, metadata: dict[str, Any]) -> "Descriptor":
        shared, private, arguments, entry, third, first, second, properties, preload = _LAYOUT.unpack_from(
            image, address
        )
        parameters = [
            Parameter(each[".value_kind"], each[".offset"], each[".size"]) for each in metadata.get(".args", ())
        ]
        return cls(
            shared_bytes=shared,
            private_bytes=private + _DYNAMIC_STACK_BYTES * bool(properties & _USES_DYNAMIC_STACK),
            argument_bytes=arguments,
            entry=CODE_ADDRESS + address + entry,
            resources=(first, second, third),
            properties=properties,
            preload=preload,
            parameters=tuple(parameters),
            most_threads=metadata[".max_flat_workgroup_size"],
        )

    @property
    def user_registers(self) -> int:
        """USER_SGPR_COUNT."""
        return self.resources[1] >> 1 & 31

    @property
    def system_registers(self) -> list[int]:
        """Whether it wants the group's x, y and z, the group's info, and the wave's scratch offset."""
        return [self.resources[1] >> bit & 1 for bit in (7, 8, 9, 10, 0)]

    @property
    def thread_axes(self) -> int:
        """How many of a thread's x, y and z it wants in v0."""
        return (self.resources[1] >> 11 & 3) + 1

    def mode(self, chip: Chip) -> int:
        """The MODE register. RDNA4 has dropped two of its bits."""
        float_mode, dx10_clamp, ieee = (
            self.resources[0] >> 12 & 0xFF,
            self.resources[0] >> 21 & 1,
            self.resources[0] >> 23 & 1,
        )
        return float_mode | (dx10_clamp << 8 | ieee << 9) * (chip.generation < 12)

    def unallocated(self, chip: Chip) -> int:
        """The vector registers that a wave does not get. On CDNA, the accumulators follow the others."""
        total = 8 * ((self.resources[0] & 63) + 1)
        ordinary = min(total, 4 * ((self.resources[2] & 63) + 1) if chip.generation == 9 else ACCUMULATORS)
        allocated = registers.vector_range(0, ordinary) | registers.vector_range(ACCUMULATORS, total - ordinary)
        return registers.ALL_VECTOR & ~allocated
