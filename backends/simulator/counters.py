"""The memory operations that a wave has not yet waited for. See "Data Dependency Resolution" in the ISA guides.

The simulator gives a load's result at once. These queues say whether the hardware is sure to have done so.
"""

from collections import deque
from enum import IntEnum
from functools import reduce
from operator import or_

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

    def issue(self, queue: Queue, registers: int, address: int) -> None:
        self._queues[queue].append((registers, address))

    def wait(self, queue: Queue, outstanding: int) -> None:
        """Until no more than that many are outstanding."""
        operations = self._queues[queue]
        if queue is not Queue.SCALAR or not outstanding:
            for _ in range(len(operations) - outstanding):
                operations.popleft()

    def pending(self) -> int:
        """The registers that loads may not have written yet."""
        return reduce(or_, (registers for queue in self._queues for registers, _ in queue), 0)

    def writer_of(self, registers: int) -> tuple[int, int] | None:
        """Those of the registers that some load may not have written yet, and that load's address."""
        loads = ((pending & registers, address) for queue in self._queues for pending, address in queue)
        return next((load for load in loads if load[0]), None)
