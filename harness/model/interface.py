"""What a back end provides. Its driver is only ever made in a child process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.clock import UNWATCHED, Clock
from lanewise.model.stages import Compiler, Unit

LARGE_LAUNCH_BYTES = 1 << 26  # if a smaller launch finds no memory, the machine is at fault
SEGMENT_ALIGNMENT = 4096
POINTER_BYTES = 8

Extent = tuple[int, int, int]
Span = tuple[int, int]  # a start and an end, in a launch's memory


@dataclass(frozen=True)
class Interpreter:
    """The Python of a driver's process."""

    environment: Path | None = None  # its folder, unless it is Lanewise's own
    variables: Mapping[str, str] = field(default_factory=dict)  # those that must be set before it starts
    under: tuple[str, ...] = ()  # a command that starts it


@dataclass(frozen=True)
class Backend:
    """A back end's entry point, in the group `lanewise.backends`. Importing one loads no vendor library."""

    name: str
    driver: str  # "module:Class" of a Driver
    compiler: Compiler  # the default
    selectors: str  # a regular expression for what may follow "name:"
    loads: tuple[str, ...] = ()  # the formats of the artifacts that the driver takes; none if it builds from source
    # The device name of this back end's GPU, if such hardware is visible, usable or not.
    visible_gpu: Callable[[], str | None] = lambda: None
    # By name, the architectures that can be built for with no device.
    targets: Callable[[], dict[str, Capabilities]] = dict
    target_variables: tuple[str, ...] = ()  # variables that only name the processor to compile for
    # Whether the driver puts unmapped pages around each of a launch's segments. If not, it gets wider guard zones.
    guard_pages: Callable[[Capabilities], bool] = lambda device: False
    launcher: str | None = None  # a module that launches a replay with only the vendor's binding
    # The Python in which the driver runs, given the toolchain. Raises Unavailable.
    interpreter: Callable[[Path | None], Interpreter] = lambda toolchain: Interpreter()
    sanitized: Callable[[str], "Backend"] | None = None  # the same devices, under a sanitizer's tool
    sanitizes_modules: bool = False  # whether that tool is built into each module, so that a replay needs it too
    usual: tuple[str, ...] = ()  # the selectors that its name alone stands for, if there are several
    simulates: str | None = None  # the back end whose machine code it runs, and whose name its devices report
    orders_threads: bool = False  # whether threads run one at a time, in an order that a launch can turn round


@dataclass(frozen=True)
class TensorMap:
    """A launch argument for the built-in suites: a CUDA tensor map over one of the launch's buffers."""

    buffer: int  # its place among the arguments, from 0
    element_bytes: int
    bounds: tuple[int, int]  # rows and columns; all in elements
    stride: int
    box: tuple[int, int]
    swizzle: int = 0  # in bytes


class PendingTensorMap(bytes):
    """Stands for a tensor map's 128 bytes until the driver knows where the memory is."""

    plan: TensorMap
    offset: int  # of its buffer


class PendingStruct(NamedTuple):
    """A struct whose pointers are filled in once the driver knows where the memory is."""

    octets: bytes
    pointers: tuple[tuple[int, int], ...]  # each one's place among those bytes, and its offset in the launch's memory


# A pointer as an offset in the launch's memory, a null pointer, a value's bytes, or a struct with pointers in it.
Passed = int | None | bytes | PendingStruct


def is_pointer(argument: Passed) -> bool:
    """Null or not."""
    return argument is None or isinstance(argument, int)


def as_bytes(argument: Passed, address_of: Callable[[int], int] = lambda offset: 0) -> bytes:
    """What the kernel gets. `address_of` says where an offset in the launch's memory lies on the device."""
    if isinstance(argument, bytes):
        return argument
    if not isinstance(argument, PendingStruct):
        return (0 if argument is None else address_of(argument)).to_bytes(POINTER_BYTES, "little")
    octets = bytearray(argument.octets)
    for place, offset in argument.pointers:
        octets[place : place + POINTER_BYTES] = as_bytes(offset, address_of)
    return bytes(octets)


class ArgumentType(NamedTuple):
    """In plain terms, since the driver's NumPy may be another release."""

    dtype: str  # empty for a struct and a null pointer
    shape: tuple[int, ...] | None  # None for a scalar


@dataclass(frozen=True)
class Launch:
    """One kernel call. All its buffers lie in `memory`, which goes to the device and comes back whole."""

    entry: str
    groups: Extent
    threads: Extent
    shared_bytes: int
    sub_group_size: int | None
    arguments: tuple[Passed, ...]
    memory: bytearray
    segments: tuple[Span, ...]  # all of `memory`, in parts that a driver may place apart
    # Kernels written in Python are compiled for these.
    types: tuple[ArgumentType, ...] = ()
    dimensions: int = 3  # how many of them the test gave
    buffers: tuple[Span, ...] = ()
    cluster: Extent | None = None  # in groups
    cooperative: bool = False  # whether all groups must run at once, so that they can wait for each other
    opposite_order: bool = False  # of the threads in each group, on a back end that `orders_threads`
    # For a simulator, where the ISA gives a result only to some accuracy: 0 asks for its usual value, which need
    # not be the nearest, and +1 or -1 for the highest or the lowest that the ISA allows.
    bias: int = 0
    # In the driver's process. A driver pauses it while it allocates and copies.
    clock: Clock = field(default=UNWATCHED, repr=False, compare=False)

    def name_of(self, buffer: Span) -> str:
        """For messages, by the first argument that leads into it."""
        for position, argument in enumerate(self.arguments, 1):
            inner = [offset for _, offset in argument.pointers] if isinstance(argument, PendingStruct) else []
            if isinstance(argument, int) and buffer[0] <= argument <= buffer[1]:
                return f"{'the buffer of ' * (argument > buffer[0])}argument {position}"
            if any(buffer[0] <= offset <= buffer[1] for offset in inner):
                return f"a buffer of argument {position}"
        return "its buffers"


class Driver(Protocol):
    """Loads and launches on one device. Raises Unavailable when made, and Failure afterwards."""

    def __init__(self, selector: str, toolchain: Path | None) -> None: ...

    @classmethod
    def find(cls) -> list[str]:
        """The selector of each device there is."""

    def describe(self) -> Capabilities: ...

    def load(self, module: Any) -> Any:
        """Take the compiler's bytes (or, with no compiler, the Unit) and return a handle for `launch`."""

    def launch(self, loaded: Any, launch: Launch) -> None:
        """Run to the end, and leave the device's copy of the memory in `launch.memory`."""


class JitDriver(Driver, Protocol):
    """One whose compiler `needs_types`."""

    def specialise(self, loaded: Any, launch: Launch) -> None:
        """Do all the compiling that `launch` would. Its memory is left out."""


class SpirvDriver(Driver, Protocol):
    """One whose compiler has `front_ends`."""

    def lower(self, unit: Unit) -> Unit:
        """The unit as SPIR-V, if one of them takes its dialect."""


class PrebuildingDriver(Driver, Protocol):
    """One that builds from source, and can load what a copy of it has built in another process."""

    def prebuilding(self) -> CompilerInfo | None:
        """Its compiler, with a hash of all that shapes a binary. None if this device cannot load any."""

    def compile(self, unit: Unit) -> bytes:
        """A lowered unit's `binary`."""
