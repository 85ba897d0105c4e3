"""The state of one wave, and the form in which an instruction changes it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from lanewise.backends.simulator import registers
from lanewise.backends.simulator.counters import Counters, Queue
from lanewise.backends.simulator.faults import Fault
from lanewise.backends.simulator.lockstep import Scalar, Shape, scalar_of
from lanewise.backends.simulator.memory import CODE_ADDRESS, POISON, AddressSpace
from lanewise.backends.simulator.registers import ALL_VECTOR
from lanewise.backends.simulator.syntax import EXEC, SCC
from lanewise.model.arguments import Array
from lanewise.model.errors import Kind

WORD = 0xFFFF_FFFF
_POLLS_IN_A_TURN = 16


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
    """One wave, or the same wave of several groups in lockstep. Registers start as poison, being undefined."""

    def __init__(
        self, lanes: int, memory: AddressSpace, *, mode: int, count: int = 1, forbidden: int = 0, bias: int = 0
    ) -> None:
        self.shape = Shape(count, lanes)
        self.groups = np.arange(count)  # their numbers in the grid
        self.number = 0  # within each of those
        self.memory = memory
        self.vector = np.full((registers.vector_count(~forbidden), self.shape.width), POISON, np.uint32)
        self.scalar: list[Scalar] = [POISON] * SCC + [0]
        self.set_exec((1 << lanes) - 1)
        self.address = 0  # of the instruction that is running
        self.next = 0
        self.pause: Pause | None = None
        self.mode = mode
        self.bias = bias  # the way in which approximate instructions err
        self.arrivals = 0  # at barriers
        self._polls = 0
        self.indexing: tuple[int, frozenset[str]] | None = None  # s_set_gpr_idx_on's index, and the operands it moves
        self.counters = Counters()
        self.forbidden = forbidden  # the registers that the kernel did not ask for
        self.watched = forbidden  # an instruction that uses any of these needs a closer look

    def part(self, chosen: Array) -> "Wave":
        """Some of the waves, to go on by themselves."""
        part, lanes = copy.copy(self), chosen.repeat(self.shape.lanes)
        part.groups, part.vector, part.memory = (
            self.groups[chosen],
            self.vector.compress(lanes, 1),
            self.memory.part(lanes),
        )
        part.shape, part.counters = Shape(len(part.groups), self.shape.lanes), self.counters.copy()
        part.scalar = [each if isinstance(each, int) else scalar_of(each[chosen].tolist()) for each in self.scalar]
        part.exec_changed()
        return part

    @property
    def exec(self) -> Scalar:
        return self.lane_mask(EXEC)

    def lane_mask(self, first: int) -> Scalar:
        """What a wave of this size reads as a mask at that scalar register."""
        return self.scalar[first] | self.scalar[first + 1] << 32 if self.shape.lanes == 64 else self.scalar[first]

    def set_exec(self, mask: Scalar) -> None:
        self.scalar[EXEC : EXEC + 2] = mask & WORD, mask >> 32
        self.exec_changed()

    def exec_changed(self) -> None:
        self.active: Array = self.shape.lanes_in(self.lane_mask(EXEC))

    def flushes(self, bits: int) -> tuple[bool, bool]:
        """Whether subnormal inputs, and subnormal results, of that width count as zero. From MODE.FP_DENORM."""
        allowed = self.mode >> (4 if bits == 32 else 6)
        return not allowed & 1, not allowed & 2

    def issue(self, queue: Queue, loaded: int = 0) -> None:
        """Count a memory operation, which is to write those registers."""
        if loaded & self.watched:  # loads that finish in order may share a register
            self._require_loaded(loaded, unless=None if queue is Queue.SCALAR else queue)
        self.counters.issue(queue, loaded, self.address)
        self.watched |= loaded

    def polled(self) -> Pause | None:
        """After a read that may be waiting for another wave, which then needs a turn."""
        self._polls += 1
        return None if self._polls % _POLLS_IN_A_TURN else Pause.SLEEPING

    def watch_anew(self) -> None:
        """After a wait, or a change of indexing."""
        self.watched = self.counters.pending() | self.forbidden | (ALL_VECTOR if self.indexing else 0)

    def require_ready(self, instruction: "Instruction") -> None:
        """Raises Fault if it uses a register that may await a load, or that the kernel does not have."""
        if beyond := (instruction.uses | instruction.loads) & self.forbidden:
            raise Fault(Kind.CRASH, f"uses {registers.name(beyond)}, which the kernel's descriptor does not allocate")
        self._require_loaded(instruction.uses)

    def _require_loaded(self, used: int, unless: Queue | None = None) -> None:
        if load := self.counters.writer_of(used, unless):
            where = f"the load at {load[1] - CODE_ADDRESS:#x}"
            raise Fault(Kind.CRASH, f"uses {registers.name(load[0])} before a wait (s_waitcnt) for {where}")


Run = Callable[[Wave], Pause | None]


class Instruction(NamedTuple):
    """What a statement does, wherever it lies."""

    run: Run
    uses: int = 0  # the registers that must not await a load
    loads: int = 0  # and those that it loads, which may
