"""From a memory instruction's operands to the flat address of each lane."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lanewise.backends.simulator import registers
from lanewise.backends.simulator.faults import Unsupported
from lanewise.backends.simulator.lockstep import uniform
from lanewise.backends.simulator.syntax import PRIVATE_APERTURE, SHARED_APERTURE, Operand, Place, Statement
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
    # The one offset in private memory that all lanes use, if that is how it works. Spills are most of some kernels.
    private_offset: Callable[[Wave], int | None] = lambda wave: None


def take_cache_hints(statement: Statement) -> bool:
    """Whether it has any. There are no caches here, but a load that waits for another wave's store has some."""
    given = [statement.take(hint) for hint in _CACHE_HINTS]
    return any(given)


def _of_lanes(operand: Operand) -> Callable[[Wave, Array], Array]:
    """An operand's value in some lanes."""
    read = bits_reader(operand, B64 if operand.count == 2 else B32)
    return lambda wave, lanes: read(wave).take(lanes).astype(np.int64)


def plain(space: str, operands: Sequence[Operand], offset: int) -> Address:
    """The sum of a vector operand, maybe a scalar one, and the offset. In shared and private memory it has 32 bits."""
    vector, scalar = [*operands, Operand(Place.NOWHERE)][:2]
    read_vector, read_scalar, read_stack = _of_lanes(vector), _of_lanes(scalar), scalar_reader(scalar, B32)
    aperture = {"ds": SHARED_APERTURE, "scratch": PRIVATE_APERTURE}.get(space)

    def locate(wave: Wave) -> tuple[Array, Array]:
        lanes = wave.active.nonzero()[0]
        addresses = read_vector(wave, lanes)
        if scalar.place is not Place.NOWHERE:
            addresses += read_scalar(wave, lanes)
        if offset:
            addresses += offset
        return lanes, aperture + (addresses & WORD) if aperture else addresses

    if space == "scratch" and vector.place is Place.NOWHERE:
        return Address(locate, registers.of(scalar), lambda wave: uniform(read_stack(wave)) + offset & WORD)
    return Address(locate, registers.of(*operands))


def buffer(statement: Statement, operands: Sequence[Operand], size: int, chip: Chip) -> Address:
    """Through a resource. A lane that is beyond its range takes no part: it reads 0 and writes nothing."""
    vector, resource, scalar = operands
    statement.take("offen")  # without which the operand is "off"
    read_vector, read_scalar, offset = _of_lanes(vector), scalar_reader(scalar, B32), statement.take("offset")

    def in_private(wave: Wave) -> int | None:
        """Its base and scalar offset count the bytes of all lanes."""
        low, *rest = map(uniform, wave.scalar[resource.first : resource.first + 4])
        return (low + uniform(read_scalar(wave))) // chip.lanes + offset if (0, *rest) == PRIVATE_RESOURCE else None

    def locate(wave: Wave) -> tuple[Array, Array]:
        lanes = wave.active.nonzero()[0]
        if (start := in_private(wave)) is not None:
            return lanes, PRIVATE_APERTURE + (read_vector(wave, lanes) + start & WORD)
        low, high, records, flags = map(uniform, wave.scalar[resource.first : resource.first + 4])
        if high >> 16 or flags >> 23 & 1:
            raise Unsupported("buffers with a stride or a swizzle")
        starts, shift = read_vector(wave, lanes) + offset & WORD, uniform(read_scalar(wave))
        inside = starts < records
        if (inside & (starts + shift + size > records)).any():
            raise Unsupported("the range check of an access that only partly leaves a buffer resource")
        return lanes[inside], (high << 32 | low) + shift + starts[inside]

    address = Address(locate, registers.of(*operands))
    return address._replace(private_offset=in_private) if vector.place is Place.NOWHERE else address
