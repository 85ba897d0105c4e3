"""Runs what the host compiler built, lane by lane on the CPU."""

import ctypes
import itertools
import mmap
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lanewise.backends.launchers.with_ctypes import Request
from lanewise.backends.runtimes.placement import Placement, address_of, between_guard_pages, with_guard_pages
from lanewise.backends.targets import host as host_targets
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Launch, as_bytes, is_pointer

# In the order of lanewise::Outcome, in host_include/lanewise_scheduler.h.
_OUTCOMES = (None, Kind.LAUNCH, Kind.ERROR, Kind.CRASH, Kind.OVERRUN)
_NO_MEMORY = len(_OUTCOMES)


class HostDriver:
    """A device of 32 or 64 lanes that is imitated on the CPU."""

    def __init__(self, selector: str, toolchain: Path | None) -> None:
        self._lanes = int(selector)
        self._serials = itertools.count()

    @classmethod
    def find(cls) -> list[str]:
        return ["32", "64"]

    def describe(self) -> Capabilities:
        return host_targets.capabilities(self._lanes)

    def load(self, module: bytes) -> ctypes.CDLL:
        # The loader knows libraries by name, so no two may share one.
        with tempfile.NamedTemporaryFile(prefix=f"lanewise-{next(self._serials)}-", suffix=".so") as file:
            file.write(module)
            file.flush()
            return self._open(file.name)

    def _open(self, path: str) -> ctypes.CDLL:
        try:
            return ctypes.CDLL(path)
        except OSError as error:
            raise Failure(Kind.COMPILE, f"the module does not link: {error}") from None

    def launch(self, loaded: ctypes.CDLL, launch: Launch) -> None:
        with launch.clock.paused(), ExitStack() as held:
            placements = [
                Placement(start, end, held.enter_context(_room(end - start))) for start, end in launch.segments
            ]
            on_host = ctypes.addressof(ctypes.c_char.from_buffer(launch.memory))
            for start, end, address in placements:
                ctypes.memmove(address, on_host + start, end - start)
            with launch.clock.running():
                self._call(loaded, launch, placements)
            for start, end, address in placements:
                ctypes.memmove(on_host + start, address, end - start)

    def _call(self, loaded: ctypes.CDLL, launch: Launch, placements: list[Placement]) -> None:
        function = getattr(loaded, f"lanewise_launch_{launch.entry}")
        values = [as_bytes(each, lambda offset: address_of(offset, placements)) for each in launch.arguments]
        request = Request.of(vars(launch), values, [is_pointer(each) for each in launch.arguments])
        if (outcome := function(ctypes.byref(request))) == _NO_MEMORY:
            raise MemoryError(request.message.decode())
        if kind := _OUTCOMES[outcome]:
            raise Failure(kind, f"{launch.entry}: {request.message.decode()}")


@contextmanager
def _room(size: int) -> Iterator[int]:
    """A write that clears the guard zones must fault, and not land in this interpreter's heap."""
    with mmap.mmap(-1, with_guard_pages(size), mmap.MAP_PRIVATE) as region:
        allocation = ctypes.addressof(ctypes.c_char.from_buffer(region))
        with between_guard_pages(allocation, size) as address:
            yield address
