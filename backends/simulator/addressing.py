"""From a memory instruction's operands to the flat address of each lane."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lanewise.backends.simulator import registers
from lanewise.backends.simulator.faults import Unsupported
from lanewise.backends.simulator.syntax import PRIVATE_APERTURE, SHARED_APERTURE, Operand, Statement
from lanewise.backends.simulator.values import B32, B64, bits_reader, scalar_reader
from lanewise.backends.simulator.wave import WORD, Chip, Wave
from lanewise.model.arguments import Array

# A buffer resource that interleaves the words of the lanes, as gfx90a's scratch does. See "Buffer Resource".
PRIVATE_RESOURCE = (0, 1 << 31, WORD, 1 << 23)
_CACHE_HINTS = ("glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "nv", "th", "scope")


class Address(NamedTuple):
    """How an instruction finds the lanes that take part, and their addresses."""

    locate: Callable[[Wave], tuple[Array, Array]]
    uses: int


def drop_cache_hints(statement: Statement) -> None:
    """There are no caches here."""
    for hint in _CACHE_HINTS:
        statement.take(hint)


def _sum(operands: Sequence[Operand], offset: int, chip: Chip) -> Callable[[Wave], Array]:
    readers = [bits_reader(each, B64 if each.count == 2 else B32, chip.lanes) for each in operands]
    return lambda wave: sum((read(wave).astype(np.int64) for read in readers), np.int64(offset))


def plain(space: str, operands: Sequence[Operand], offset: int, chip: Chip) -> Address:
    """The sum of the operands. In shared and private memory it has 32 bits."""
    total, aperture = _sum(operands, offset, chip), {"ds": SHARED_APERTURE, "scratch": PRIVATE_APERTURE}.get(space)

    def locate(wave: Wave) -> tuple[Array, Array]:
        lanes = wave.active.nonzero()[0]
        addresses = total(wave)[lanes]
        return lanes, aperture + (addresses & WORD) if aperture else addresses

    return Address(locate, registers.of(*operands))


def buffer(statement: Statement, operands: Sequence[Operand], size: int, chip: Chip) -> Address:
    """Through a resource. A lane that is beyond its range takes no part: it reads 0 and writes nothing."""
    of_lane, resource, of_wave = operands
    statement.take("offen")  # without which the operand is "off"
    offsets, read_shift = _sum([of_lane], statement.take("offset"), chip), scalar_reader(of_wave, B32)

    def locate(wave: Wave) -> tuple[Array, Array]:
        low, high, records, flags = wave.scalar[resource.first : resource.first + 4]
        lanes, within = wave.active.nonzero()[0], offsets(wave) & WORD
        if (high, records, flags) == PRIVATE_RESOURCE[1:]:  # its scalar offsets count the bytes of all lanes
            return lanes, PRIVATE_APERTURE + (within[lanes] + (low + read_shift(wave)) // chip.lanes & WORD)
        if high >> 16 or flags >> 23 & 1:
            raise Unsupported("buffers with a stride or a swizzle")
        starts = within[lanes]
        if ((starts < records) & (starts + read_shift(wave) + size > records)).any():
            raise Unsupported("the range check of an access that only partly leaves a buffer resource")
        lanes = lanes[starts < records]
        return lanes, (high << 32 | low) + read_shift(wave) + within[lanes]

    return Address(locate, registers.of(*operands))
