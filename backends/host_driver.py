"""Runs what the host compiler built, lane by lane on the CPU."""

import ctypes
import itertools
import mmap
import tempfile
from pathlib import Path

from lanewise.backends import host_targets
from lanewise.backends.launchers.with_ctypes import Request
from lanewise.capabilities import Capabilities
from lanewise.errors import Failure, Kind
from lanewise.runtime.interface import Launch

# In the order of lanewise::Outcome, in host_include/lanewise_scheduler.h.
_OUTCOMES = (None, Kind.LAUNCH, Kind.ERROR, Kind.CRASH, Kind.OVERRUN)
_FENCE_BYTES = 1 << 26


class HostDriver:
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
            try:
                return ctypes.CDLL(file.name)
            except OSError as error:
                raise Failure(Kind.COMPILE, f"the module does not link: {error}") from None

    def launch(self, loaded: ctypes.CDLL, launch: Launch) -> None:
        # A write that clears the guard zones should fault, not land in this interpreter's heap.
        size = len(launch.memory)
        with mmap.mmap(-1, size + 2 * _FENCE_BYTES, mmap.MAP_PRIVATE, prot=mmap.PROT_READ | mmap.PROT_WRITE) as region:
            start = ctypes.addressof(ctypes.c_char.from_buffer(region)) + _FENCE_BYTES
            for fence in (start - _FENCE_BYTES, start + size + -size % mmap.PAGESIZE):
                ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence), ctypes.c_size_t(_FENCE_BYTES), 0)
            region[_FENCE_BYTES : _FENCE_BYTES + size] = launch.memory
            _call(getattr(loaded, f"lanewise_launch_{launch.entry}"), launch, start)
            launch.memory[:] = region[_FENCE_BYTES : _FENCE_BYTES + size]


def _call(function: "ctypes._NamedFuncPointer", launch: Launch, start: int) -> None:
    request = Request.of(launch.groups, launch.threads, launch.shared_bytes, launch.arguments, start)
    if kind := _OUTCOMES[function(ctypes.byref(request))]:
        raise Failure(kind, f"{launch.entry}: {request.message.decode()}")
