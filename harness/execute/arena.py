"""A launch's buffers, laid out in one block of memory between guard zones."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from lanewise.execute.compare import overrun
from lanewise.execute.outputs import POISON
from lanewise.model.arguments import Argument, Array, InOut, Out
from lanewise.model.interface import SEGMENT_ALIGNMENT, PendingTensorMap, Span, TensorMap

GUARD_BYTES = 1 << 12  # on each side of a buffer, where unmapped pages follow
WIDE_GUARD_BYTES = 1 << 16  # elsewhere
ALIGNMENT = 256


@dataclass(frozen=True)
class _Buffer:
    position: int  # among the arguments, from 1
    argument: Array | Out | InOut
    start: int
    end: int


class Arena:
    """The inputs share a segment. Each output has its own, or a stray write could hide in another output."""

    def __init__(self, arguments: Sequence[Argument], guard_bytes: int) -> None:
        """Lays the buffers out, and allocates nothing yet."""
        self._guard_bytes = guard_bytes
        self._buffers: list[_Buffer] = []  # in the order of the memory
        self.size = 0
        numbered = list(enumerate(arguments, 1))
        inputs = [(position, each) for position, each in numbered if isinstance(each, np.ndarray)]
        outputs = [(position, each) for position, each in numbered if isinstance(each, Out | InOut)]
        first = [self._add_segment(inputs)] if inputs or not outputs else []
        self.segments = (*first, *(self._add_segment([output]) for output in outputs))
        self.spans = tuple((buffer.start, buffer.end) for buffer in self._buffers)
        self._outputs = [buffer for buffer in self._buffers if isinstance(buffer.argument, Out | InOut)]
        self.output_spans = tuple((buffer.start, buffer.end) for buffer in self._outputs)
        starts = {buffer.position: buffer.start for buffer in self._buffers}
        self.arguments = tuple(_passed(position, argument, starts) for position, argument in numbered)

    def _add_segment(self, arguments: Sequence[tuple[int, Array | Out | InOut]]) -> Span:
        first, start = self.size, self.size + self._guard_bytes
        for position, argument in arguments:
            end = start + math.prod(argument.shape) * argument.dtype.itemsize
            self._buffers.append(_Buffer(position, argument, start, end))
            start = end + self._guard_bytes + -end % ALIGNMENT
        self.size = start + -start % SEGMENT_ALIGNMENT
        return first, self.size

    @cached_property
    def memory(self) -> bytearray:
        """As it goes to the device."""
        memory = bytearray(self.size)
        octets = np.frombuffer(memory, np.uint8)
        for buffer in self._buffers:
            if isinstance(buffer.argument, Out):
                octets[buffer.start : buffer.end] = POISON
            else:
                array = buffer.argument.array if isinstance(buffer.argument, InOut) else buffer.argument
                octets[buffer.start : buffer.end] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        for zone, (start, end) in enumerate(self._between(self._buffers)):
            octets[start:end] = _guard(zone, self._guard_bytes)[: end - start]
        return memory

    @property
    def poisoned_elements(self) -> int:
        """In all the `Out` buffers."""
        return sum(math.prod(each.argument.shape) for each in self._outputs if isinstance(each.argument, Out))

    def with_poison_flipped(self) -> bytearray:
        memory = bytearray(self.memory)
        for buffer in self._outputs:
            if isinstance(buffer.argument, Out):
                np.frombuffer(memory, np.uint8)[buffer.start : buffer.end] = POISON ^ 0xFF
        return memory

    def wrote_anything(self, before: bytearray, after: bytearray) -> bool:
        return not _same(before, after, self.output_spans)

    def outputs(self, memory: bytearray) -> tuple[Array, ...]:
        octets = np.frombuffer(memory, np.uint8)
        return tuple(
            octets[each.start : each.end].view(each.argument.dtype).reshape(each.argument.shape)
            for each in self._outputs
        )

    def check_guards(self, after: bytearray) -> None:
        """Raise if the kernel wrote anywhere but in its outputs."""
        if _same(self.memory, after, self._between(self._outputs)):
            return
        changed = np.frombuffer(after, np.uint8) != np.frombuffer(self.memory, np.uint8)
        for buffer in self._outputs:
            changed[buffer.start : buffer.end] = False
        count, where = int(np.count_nonzero(changed)), self._locate(int(changed.argmax()))
        raise overrun(f"the kernel changed {count} bytes outside its outputs, {where}", count)

    def _between(self, buffers: Sequence[_Buffer]) -> Iterator[Span]:
        return zip([0, *(each.end for each in buffers)], [*(each.start for each in buffers), self.size], strict=True)

    def _locate(self, offset: int) -> str:
        (start, end), *_ = (segment for segment in self.segments if offset < segment[1])
        beside = [buffer for buffer in self._buffers if start <= buffer.start < end]
        buffer = min(beside, key=lambda buffer: max(buffer.start - offset, offset - buffer.end + 1))
        size = buffer.argument.dtype.itemsize
        element, count = (offset - buffer.start) // size, (buffer.end - buffer.start) // size
        place = f"first at element {element} of argument {buffer.position}"
        if 0 <= element < count:
            return f"{place}, which is an input (pass InOut to let the kernel write it)"
        return f"{place}, which has {count} elements"


def _passed(position: int, argument: Argument, starts: Mapping[int, int]) -> int | bytes:
    if isinstance(argument, np.generic):
        return argument.tobytes()
    if isinstance(argument, TensorMap):
        pending = PendingTensorMap(128)
        pending.plan, pending.offset = argument, starts[argument.buffer + 1]
        return pending
    return starts[position]


def _same(before: bytearray, after: bytearray, spans: Iterable[Span]) -> bool:
    with memoryview(before) as view:
        return all(after.startswith(view[start:end], start) for start, end in spans)


@cache
def _guard(zone: int, guard_bytes: int) -> Array:
    # Every zone shifts the noise by its number. Were two alike, copying past the end of both would not show;
    # and no guard byte is 0, 1 or 0xff, the commonest stray values.
    noise = np.random.default_rng(0).integers(0, 251, 2 * guard_bytes + SEGMENT_ALIGNMENT, dtype=np.uint16)
    return ((noise + zone) % 251 + 2).astype(np.uint8)
