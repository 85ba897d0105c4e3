"""The host devices' driver for a process that has loaded AddressSanitizer and UBSan."""

import ctypes
import io
import os
import re
import resource
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from lanewise.backends.runtimes.host import HostDriver
from lanewise.backends.runtimes.placement import UNMAPPED_BYTES, Placement, address_of
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Launch

_PROCESS = ctypes.CDLL(None)
_FRAME = re.compile(r"(?m)^ +#\d+ \S+ in (?P<function>.+?) (?P<file>[/.].*|\S+):(?P<line>\d+)$")
_NOT_THE_USERS = re.compile(r"/host_include/|\bexports\b|/libsanitizer/|/compiler-rt/|^/usr/")
_LINES_SHOWN = 5
# By ASan's name for the error. Only buffers and shared memory are poisoned by hand.
_OUTSIDE = {"stack": "a local variable", "global": "a __device__ or __constant__ variable", "heap": "an allocation"}


class SanitizedDriver(HostDriver):
    """Launches as `HostDriver` does, with all but the buffers poisoned, and turns each report into a failure."""

    def __init__(self, selector: str, toolchain: Path | None) -> None:
        super().__init__(selector, toolchain)
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (for as long as the process lives)
        ubsan = ctypes.CDLL(os.environ["LANEWISE_UBSAN"])
        ubsan["__sanitizer_set_report_fd"](ctypes.c_void_p(self._log.fileno()))  # apart from what a kernel prints
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # each module keeps a file open
        self._variables: list[object] = []  # which the modules point to

    def describe(self) -> Capabilities:
        return replace(super().describe(), driver="under ASan and UBSan")

    def load(self, module: bytes) -> ctypes.CDLL:
        """From a file that stays, so that a report can name source lines, but that goes with this process."""
        with open(descriptor := os.memfd_create("module"), "wb", closefd=False) as file:
            file.write(module)
        loaded = self._open(f"/proc/{os.getpid()}/fd/{descriptor}")
        if not hasattr(loaded, "lanewise_shared_variables"):
            raise Failure(Kind.ERROR, "the modules of a pack are built without a sanitizer; remove --prebuilt")
        spans = _shared_variables(module)
        self._variables.append(words := (ctypes.c_size_t * (2 * len(spans) + 1))(*(n for span in spans for n in span)))
        loaded.lanewise_shared_variables(words, ctypes.c_size_t(len(spans)))
        return loaded

    def _call(self, loaded: ctypes.CDLL, launch: Launch, placements: list[Placement]) -> None:
        _mark("poison", placements)
        buffers = [Placement(start, end, address_of(start, placements)) for start, end in launch.buffers]
        _mark("unpoison", buffers)
        logged = self._log.tell()
        try:
            super()._call(loaded, launch, placements)
        except Failure as failure:
            if not (bad := _BadAccess.in_dll(loaded, "lanewise_bad_access")).sort:
                raise
            thread = failure.detail.removeprefix(f"{launch.entry}: ")
            headline = f"memcheck on {launch.entry}: {bad.described(launch, buffers)}, {thread}"
            raise Failure(Kind.OVERRUN, "\n".join([headline, *bad.frames])) from None
        finally:
            _mark("unpoison", placements)
        self._log.seek(logged)
        if reports := self._log.read().decode(errors="replace").strip().splitlines():
            # Undefined behaviour says nothing of a compiler.
            raise Failure(Kind.ERROR, f"UBSan on {launch.entry}: " + "\n".join(reports[:_LINES_SHOWN]))


class _BadAccess(ctypes.Structure):
    """As in host_include/lanewise_sanitizer.h."""

    _fields_ = (
        ("address", ctypes.c_size_t),
        ("bytes", ctypes.c_size_t),
        ("is_write", ctypes.c_int),
        ("sort", ctypes.c_char_p),
        ("report", ctypes.c_char * 4096),
    )

    @property
    def frames(self) -> list[str]:
        """Those in the kernel's own source."""
        found = _FRAME.findall(self.report.decode(errors="replace").partition("\n\n")[0])
        return [
            f"{re.sub(r'.*/(?=kernel(:|$))', '', file)}:{line}: in {function}"
            for function, file, line in found
            if not _NOT_THE_USERS.search(file)
        ][:_LINES_SHOWN]

    def described(self, launch: Launch, buffers: Sequence[Placement]) -> str:
        """In the launch's own terms."""
        access = f"{'writes' if self.is_write else 'reads'} {self.bytes} bytes"
        if outside := _OUTSIDE.get(self.sort.decode().partition("-")[0]):
            return f"{access} outside {outside}"
        offsets = {(start, end): self.address - address for start, end, address in buffers}
        distances = {(start, end): max(-offset, offset - end + start) for (start, end), offset in offsets.items()}
        nearest = min(distances, key=distances.__getitem__, default=None)
        if nearest is None or distances[nearest] > UNMAPPED_BYTES:
            return f"{access} outside its shared memory"
        size = nearest[1] - nearest[0]
        return f"{access} at offset {offsets[nearest]} of {launch.name_of(nearest)}, which has {size} bytes"


def _shared_variables(module: bytes) -> list[tuple[int, int]]:
    """The offset and the size of each, in the module's thread-local storage."""
    table: Any = ELFFile(io.BytesIO(module)).get_section_by_name(".symtab")
    found = (each for each in table.iter_symbols() if each["st_info"]["type"] == "STT_TLS" and each["st_size"])
    return sorted({(each["st_value"], each["st_size"]) for each in found})


def _mark(how: str, parts: Sequence[Placement]) -> None:
    for start, end, address in parts:
        _PROCESS[f"__asan_{how}_memory_region"](ctypes.c_void_p(address), ctypes.c_size_t(end - start))
