"""The memory operations that a wave has not yet waited for. See "Data Dependency Resolution" in the ISA guides.

The simulator gives a load's result at once. These queues say whether the hardware is sure to have done so.
"""

from collections import deque
from enum import IntEnum

_MOST_OUTSTANDING = 64  # no counter goes higher, so a wave stalls until the oldest is done


class Queue(IntEnum):
    """A kind of memory operation."""

    VECTOR = 0  # these finish in order
    SHARED = 1  # and so do these
    SCALAR = 2  # these finish in any order


class Counters:
    """For each operation in each queue, the registers that it is to write, and the address of its instruction."""

    def __init__(self) -> None:
        self._queues: list[deque[tuple[int, int]]] = [deque(maxlen=_MOST_OUTSTANDING) for _ in Queue]

    def copy(self) -> "Counters":
        other = Counters()
        other._queues = [queue.copy() for queue in self._queues]
        return other

    def issue(self, queue: Queue, registers: int, address: int) -> None:
        self._queues[queue].append((registers, address))

    def wait(self, queue: Queue, outstanding: int) -> None:
        """Until no more than that many are outstanding."""
        operations = self._queues[queue]
        if not outstanding:
            operations.clear()
        elif queue is not Queue.SCALAR:
            for _ in range(len(operations) - outstanding):
                operations.popleft()

    def pending(self) -> int:
        """The registers that loads may not have written yet."""
        found = 0
        for queue in self._queues:
            for registers, _ in queue:
                found |= registers
        return found

    def writer_of(self, registers: int, unless: Queue | None = None) -> tuple[int, int] | None:
        """Those of the registers that some load may not have written yet, and that load's address."""
        queues = (operations for queue, operations in enumerate(self._queues) if queue != unless)
        loads = ((pending & registers, address) for queue in queues for pending, address in queue)
        return next((load for load in loads if load[0]), None)
