"""The way back from an output array, or a view of one, to the launch that made it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lanewise.build.builder import Built
from lanewise.execute.accuracy import SimulatedLaunch, SimulatedLaunches
from lanewise.model.arguments import Array
from lanewise.model.binding import Bound, Buffer
from lanewise.model.interface import Launch, Span

# Huge, or NaN, in every floating-point type. Were it near 0, a kernel that adds to its output would pass.
POISON = 0xFE
LARGEST_RECORDED = 64 << 20  # bytes of a launch's memory. A larger launch gets no replay folder.


@dataclass
class Call:
    """What a test asked of a device, and what came of it: the evidence from which a replay folder is made."""

    built: Built
    arguments: Bound
    launch: Launch | None = None  # once it is built, and its arguments fit
    span_of: dict[Buffer, Span] = field(default_factory=dict)  # in that launch's memory
    after: bytearray | None = None  # once it has ended and written only its outputs; a copy that the test cannot change
    too_large: bool = False  # and then none of its buffers are kept


@dataclass
class Tally:
    """How much one run of a case has compared, and on a simulator what it has launched."""

    elements: int = 0
    simulated: SimulatedLaunches | None = None


# That of the running case. It is for arrays that a test has computed, which do not lead back to a launch.
TALLY = ContextVar[Tally]("tally")


@dataclass(frozen=True)
class Geometry:
    """The threads of a launch."""

    groups: int
    threads: int
    sub_group_size: int | None


class Returned(bytearray):
    """The memory that a launch brought back. Its outputs are views of this."""

    call: Call
    tally: Tally | None = None
    geometry: Geometry
    relaunch: Callable[[], bytearray]
    simulated: SimulatedLaunch | None = None

    @cached_property
    def relaunched(self) -> bytearray:
        """The memory of a second launch, whose outputs began as the poison's complement."""
        return self.relaunch()

    def with_poison_flipped(self, view: Array) -> Array:
        """The same elements as `view`, from that second launch."""
        return self.same_view_of(self.relaunched, view)

    def same_view_of(self, other: bytearray, view: Array) -> Array:
        return np.ndarray(view.shape, view.dtype, other, self.offset_of(view), view.strides)

    def offset_of(self, view: Array) -> int:
        return view.ctypes.data - np.frombuffer(self, np.uint8).ctypes.data


def origin(array: Array) -> Returned | None:
    """The launch whose memory `array` is a view of."""
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return owner if isinstance(owner, Returned) else None


def bits(array: Array) -> Array:
    """Each element's bits, as something that compares for equality."""
    size = array.dtype.itemsize
    return array.view(f"u{size}" if size in (1, 2, 4, 8) else f"V{size}")


def filled_with(byte: int, array: Array) -> Array:
    """Which elements consist of `byte` alone."""
    pattern = np.full(array.dtype.itemsize, byte, np.uint8).view(bits(array).dtype)[0]
    return np.asarray(bits(array) == pattern)
