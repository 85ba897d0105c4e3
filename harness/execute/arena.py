"""A launch's buffers, laid out in one block of memory between guard zones."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from lanewise.execute.compare import overrun
from lanewise.execute.outputs import POISON
from lanewise.model.arguments import Array
from lanewise.model.binding import Address, Bound, Buffer, Record, Value
from lanewise.model.interface import SEGMENT_ALIGNMENT, Passed, PendingStruct, PendingTensorMap, Span, TensorMap

GUARD_BYTES = 1 << 12  # on each side of a buffer, where unmapped pages follow
WIDE_GUARD_BYTES = 1 << 16  # elsewhere
ALIGNMENT = 256


class Arena:
    """The inputs share a segment. Each output has its own, or a stray write could hide in another output."""

    def __init__(self, bound: Bound, guard_bytes: int) -> None:
        """Lays the buffers out, and allocates nothing yet."""
        self._guard_bytes = guard_bytes
        self.span_of: dict[Buffer, Span] = {}  # in the order of the memory
        self.size = 0
        inputs = [buffer for buffer in bound.buffers if buffer.role == "in"]
        self._outputs = [buffer for buffer in bound.buffers if buffer.role != "in"]
        self._poisoned = [buffer for buffer in self._outputs if buffer.role == "out"]
        first = [self._add_segment(inputs)] if inputs or not self._outputs else []
        self.segments = (*first, *(self._add_segment([output]) for output in self._outputs))
        self.spans = tuple(self.span_of.values())
        self.output_spans = tuple(self.span_of[buffer] for buffer in self._outputs)
        self.arguments = tuple(self._passed(value, bound) for value in bound.values)

    def _add_segment(self, buffers: Sequence[Buffer]) -> Span:
        first, start = self.size, self.size + self._guard_bytes
        for buffer in buffers:
            end = start + buffer.size * buffer.dtype.itemsize
            self.span_of[buffer] = start, end
            start = end + self._guard_bytes + -end % ALIGNMENT
        self.size = start + -start % SEGMENT_ALIGNMENT
        return first, self.size

    def _passed(self, value: Value, bound: Bound) -> Passed:
        if isinstance(value, Address):
            return self._offset(value)
        if isinstance(value, Record):
            return PendingStruct(value.octets, tuple((place, self._offset(each)) for place, each in value.addresses))
        if isinstance(value, TensorMap):
            pending, target = PendingTensorMap(128), bound.values[value.buffer]
            assert isinstance(target, Address)
            pending.plan, pending.offset = value, self._offset(target)
            return pending
        return None if value is None else value.tobytes()

    def _offset(self, address: Address) -> int:
        return self.span_of[address.buffer][0] + address.offset * address.dtype.itemsize

    @cached_property
    def memory(self) -> bytearray:
        """As it goes to the device."""
        memory = bytearray(self.size)
        octets = np.frombuffer(memory, np.uint8)
        for buffer, (start, end) in self.span_of.items():
            array = buffer.array
            octets[start:end] = POISON if array is None else np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        for zone, (start, end) in enumerate(self._between(self.spans)):
            octets[start:end] = _guard(zone, self._guard_bytes)[: end - start]
        return memory

    @property
    def poisoned_elements(self) -> int:
        """In all the `Out` buffers."""
        return sum(buffer.size for buffer in self._poisoned)

    def with_poison_flipped(self) -> bytearray:
        memory = bytearray(self.memory)
        for buffer in self._poisoned:
            np.frombuffer(memory, np.uint8)[slice(*self.span_of[buffer])] = POISON ^ 0xFF
        return memory

    def wrote_anything(self, before: bytearray, after: bytearray) -> bool:
        return not _same(before, after, self.output_spans)

    def outputs(self, memory: bytearray) -> tuple[Array, ...]:
        octets = np.frombuffer(memory, np.uint8)
        return tuple(octets[slice(*self.span_of[each])].view(each.dtype).reshape(each.shape) for each in self._outputs)

    def check_guards(self, after: bytearray) -> None:
        """Raise if the kernel wrote anywhere but in its outputs."""
        if _same(self.memory, after, self._between(self.output_spans)):
            return
        changed = np.frombuffer(after, np.uint8) != np.frombuffer(self.memory, np.uint8)
        for start, end in self.output_spans:
            changed[start:end] = False
        count, where = int(np.count_nonzero(changed)), self._locate(int(changed.argmax()))
        raise overrun(f"the kernel changed {count} bytes outside its outputs, {where}", count)

    def _between(self, spans: Sequence[Span]) -> Iterator[Span]:
        return zip([0, *(end for _, end in spans)], [*(start for start, _ in spans), self.size], strict=True)

    def _locate(self, offset: int) -> str:
        (first, last), *_ = (segment for segment in self.segments if offset < segment[1])
        distances = {
            buffer: max(start - offset, offset - end + 1)
            for buffer, (start, end) in self.span_of.items()
            if first <= start < last
        }
        buffer = min(distances, key=distances.__getitem__)
        element = (offset - self.span_of[buffer][0]) // buffer.dtype.itemsize
        place = f"first at element {element} of {buffer.name}"
        if 0 <= element < buffer.size:
            return f"{place}, which is an input (pass InOut to let the kernel write it)"
        return f"{place}, which has {buffer.size} elements"


def _same(before: bytearray, after: bytearray, spans: Iterable[Span]) -> bool:
    with memoryview(before) as view:
        return all(after.startswith(view[start:end], start) for start, end in spans)


@cache
def _guard(zone: int, guard_bytes: int) -> Array:
    # Every zone shifts the noise by its number. Were two alike, copying past the end of both would not show;
    # and no guard byte is 0, 1 or 0xff, the commonest stray values.
    noise = np.random.default_rng(0).integers(0, 251, 2 * guard_bytes + SEGMENT_ALIGNMENT, dtype=np.uint16)
    return ((noise + zone) % 251 + 2).astype(np.uint8)
