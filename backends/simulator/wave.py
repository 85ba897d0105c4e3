"""The state of one wave, and the form in which an instruction changes it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lanewise.backends.simulator import registers
from lanewise.backends.simulator.counters import Counters, Queue
from lanewise.backends.simulator.faults import Fault
from lanewise.backends.simulator.memory import CODE_ADDRESS, POISON, AddressSpace
from lanewise.backends.simulator.registers import ALL_VECTOR, VECTOR_REGISTERS
from lanewise.backends.simulator.syntax import EXEC, SCC
from lanewise.model.arguments import Array
from lanewise.model.errors import Kind

WORD = 0xFFFF_FFFF


@dataclass(frozen=True)
class Chip:
    """The architecture whose code is read."""

    arch: str

    @property
    def generation(self) -> int:
        """9 for CDNA, 11 for RDNA3 and 12 for RDNA4."""
        return int(self.arch[3:-2])

    @property
    def lanes(self) -> int:
        return 64 if self.generation == 9 else 32


class Pause(Enum):
    """Why a wave stops running."""

    ENDED = auto()
    AT_BARRIER = auto()
    SLEEPING = auto()


class Wave:
    """Its registers start as poison, since the hardware leaves them undefined."""

    def __init__(self, lanes: int, memory: AddressSpace, *, mode: int, forbidden: int = 0, bias: int = 0) -> None:
        self.lanes = lanes
        self.memory = memory
        self.vector = np.full((VECTOR_REGISTERS, lanes), POISON, np.uint32)
        self.scalar = [POISON] * SCC + [0]
        self.active = np.ones(lanes, bool)  # EXEC, lane by lane
        self.set_exec((1 << lanes) - 1)
        self.address = 0  # of the instruction that is running
        self.next = 0
        self.mode = mode
        self.bias = bias  # the way in which approximate instructions err
        self.arrivals = 0  # at barriers
        self.indexing: tuple[int, frozenset[str]] | None = None  # s_set_gpr_idx_on's index, and the operands it moves
        self.counters = Counters()
        self.forbidden = forbidden  # the registers that the kernel did not ask for
        self.watched = forbidden  # an instruction that uses any of these needs a closer look

    @property
    def exec(self) -> int:
        return self.lane_mask(EXEC)

    def lane_mask(self, first: int) -> int:
        """What a wave of this size reads as a mask at that scalar register."""
        return self.scalar[first] | self.scalar[first + 1] << 32 if self.lanes == 64 else self.scalar[first]

    def set_exec(self, mask: int) -> None:
        self.scalar[EXEC : EXEC + 2] = mask & WORD, mask >> 32
        self.exec_changed()

    def exec_changed(self) -> None:
        self.active = lanes_in(self.exec, self.lanes)

    def flushes(self, bits: int) -> tuple[bool, bool]:
        """Whether subnormal inputs, and subnormal results, of that width count as zero. From MODE.FP_DENORM."""
        allowed = self.mode >> (4 if bits == 32 else 6)
        return not allowed & 1, not allowed & 2

    def issue(self, queue: Queue, loaded: int = 0) -> None:
        """Count a memory operation, which is to write those registers."""
        self.counters.issue(queue, loaded, self.address)
        self.watched |= loaded

    def watch_anew(self) -> None:
        """After a wait, or a change of indexing."""
        self.watched = self.counters.pending() | self.forbidden | (ALL_VECTOR if self.indexing else 0)

    def require_ready(self, instruction: "Instruction") -> None:
        """Raises Fault if it uses a register that may await a load, or that the kernel does not have."""
        if beyond := (instruction.uses | instruction.loads) & self.forbidden:
            raise Fault(Kind.CRASH, f"uses {registers.name(beyond)}, which the kernel's descriptor does not allocate")
        if load := self.counters.writer_of(instruction.uses):
            where = f"the load at {load[1] - CODE_ADDRESS:#x}"
            raise Fault(Kind.CRASH, f"uses {registers.name(load[0])} before a wait (s_waitcnt) for {where}")


Run = Callable[[Wave], Pause | None]


class Instruction(NamedTuple):
    """What a statement does, wherever it lies."""

    run: Run
    uses: int = 0  # the registers that must not await a load
    loads: int = 0  # and those that it loads, which may


@lru_cache(maxsize=4096)
def lanes_in(mask: int, lanes: int) -> Array:
    """A lane mask as booleans."""
    found = np.unpackbits(np.array([mask], "<u8").view(np.uint8), count=lanes, bitorder="little").view(bool)
    found.flags.writeable = False
    return found


def mask_of(lanes: Array) -> int:
    """Booleans as a lane mask."""
    return int.from_bytes(np.packbits(lanes, bitorder="little").tobytes(), "little")
