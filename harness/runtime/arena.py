"""A launch's buffers, laid out in one block of memory between guard zones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from lanewise.arguments import Argument, Array, InOut, Out
from lanewise.checks.outputs import POISON
from lanewise.errors import Failure, Kind
from lanewise.runtime.interface import PendingTensorMap, TensorMap

GUARD_BYTES = 4096
ALIGNMENT = 256


@dataclass(frozen=True)
class _Buffer:
    position: int  # among the arguments, from 1
    argument: Array | Out | InOut
    start: int
    end: int


class Arena:
    def __init__(self, arguments: Sequence[Argument]) -> None:
        self._buffers: list[_Buffer] = []
        passed: list[int | bytes] = []
        start = GUARD_BYTES
        for position, argument in enumerate(arguments, 1):
            if isinstance(argument, np.generic):
                passed.append(argument.tobytes())
                continue
            if isinstance(argument, TensorMap):
                passed.append(pending := PendingTensorMap(128))
                pending.plan, pending.offset = argument, int(passed[argument.buffer])
                continue
            end = start + math.prod(argument.shape) * argument.dtype.itemsize
            self._buffers.append(_Buffer(position, argument, start, end))
            passed.append(start)
            start = end + GUARD_BYTES + -end % ALIGNMENT
        self.arguments = tuple(passed)
        self.spans = tuple((buffer.start, buffer.end) for buffer in self._buffers)
        self.memory = self._filled(start)

    def with_poison_flipped(self) -> bytearray:
        memory = bytearray(self.memory)
        for buffer in self._buffers:
            if isinstance(buffer.argument, Out):
                np.frombuffer(memory, np.uint8)[buffer.start : buffer.end] = POISON ^ 0xFF
        return memory

    def outputs(self, memory: bytearray) -> tuple[Array, ...]:
        return tuple(
            np.frombuffer(memory, np.uint8)[buffer.start : buffer.end].view(argument.dtype).reshape(argument.shape)
            for buffer in self._buffers
            if isinstance(argument := buffer.argument, Out | InOut)
        )

    def check_guards(self, after: bytearray) -> None:
        """Raise if the kernel wrote anywhere but in its outputs."""
        written = [(each.start, each.end) for each in self._buffers if isinstance(each.argument, Out | InOut)]
        starts, ends = [0, *(end for _, end in written)], [*(start for start, _ in written), len(after)]
        with memoryview(self.memory) as before:
            if all(after.startswith(before[start:end], start) for start, end in zip(starts, ends, strict=True)):
                return
        changed = np.frombuffer(after, np.uint8) != np.frombuffer(self.memory, np.uint8)
        for start, end in written:
            changed[start:end] = False
        where = self._locate(int(changed.argmax()))
        raise Failure(Kind.OVERRUN, f"the kernel changed {changed.sum()} bytes outside its outputs, {where}")

    def _locate(self, offset: int) -> str:
        buffer = min(self._buffers, key=lambda buffer: max(buffer.start - offset, offset - buffer.end + 1))
        size = buffer.argument.dtype.itemsize
        element, count = (offset - buffer.start) // size, (buffer.end - buffer.start) // size
        place = f"first at element {element} of argument {buffer.position}"
        if 0 <= element < count:
            return f"{place}, which is an input (pass InOut to let the kernel write it)"
        return f"{place}, which has {count} elements"

    def _filled(self, size: int) -> bytearray:
        memory = bytearray(size)
        octets = np.frombuffer(memory, np.uint8)
        for buffer in self._buffers:
            if isinstance(buffer.argument, Out):
                octets[buffer.start : buffer.end] = POISON
            else:
                array = buffer.argument.array if isinstance(buffer.argument, InOut) else buffer.argument
                octets[buffer.start : buffer.end] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        starts, ends = [buffer.start for buffer in self._buffers], [buffer.end for buffer in self._buffers]
        for zone, (start, end) in enumerate(zip([0, *ends], [*starts, size], strict=True)):
            octets[start:end] = _guard(zone)[: end - start]
        return memory


@cache
def _guard(zone: int) -> Array:
    # Every zone shifts the noise by its number. Were two alike, copying past the end of both would not show;
    # and no guard byte is 0, 1 or 0xff, the commonest stray values.
    noise = np.random.default_rng(0).integers(0, 251, GUARD_BYTES + ALIGNMENT, dtype=np.uint16)
    return ((noise + zone) % 251 + 2).astype(np.uint8)
