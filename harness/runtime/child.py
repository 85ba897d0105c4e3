"""The far side of a Worker: the only process in which a vendor library is loaded."""

import ctypes
import fcntl
import os
import pkgutil
import resource
import select
import signal
import sys
import traceback
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

from lanewise.errors import Failure, Kind, Unavailable, machine_faults
from lanewise.runtime.hatch import Hatch
from lanewise.runtime.interface import Launch, Unit
from lanewise.runtime.memory_limit import room_for
from lanewise.runtime.vigil import stay_awake

_LIBC = ctypes.CDLL(None)


class Host:
    """Holds a driver or a compiler, and the modules that a driver has loaded."""

    def __init__(self, hatch: Hatch) -> None:
        self._hatch = hatch
        self._hosted: Any = None
        self._modules: dict[str, object] = {}

    def find(self, driver: str) -> list[str]:
        return list(pkgutil.resolve_name(driver).find())

    def open(self, factory: str, *arguments: object) -> object:
        self._hosted = pkgutil.resolve_name(factory)(*arguments)
        return self._hosted.describe()

    def invoke(self, method: str, *arguments: object) -> object:
        return getattr(self._hosted, method)(*arguments)

    def compile(self, unit: Unit) -> bytes:
        return bytes(self._hosted.compile(unit))

    def disassemble(self, binary: bytes) -> object:
        return self._hosted.disassemble(binary)

    def lower(self, unit: Unit) -> object:
        return self._hosted.lower(unit)

    def load(self, name: str, module: bytes | Unit, in_place_of: str | None) -> None:
        if in_place_of:
            del self._modules[in_place_of]
        self._modules[name] = self._hosted.load(module)

    def specialise(self, name: str, launch: Launch) -> None:
        self._hosted.specialise(self._modules[name], launch)

    def launch(self, name: str, outline: Launch, size: int) -> None:
        """Its memory, of that size, comes and goes through the hatch."""
        clock = self._hatch.clock
        with clock.paused(), room_for(size):
            memory = self._hatch.take(size)
            try:
                with clock.running():
                    self._hosted.launch(self._modules[name], replace(outline, memory=memory, clock=clock))
            finally:
                _LIBC.fflush(None)
            self._hatch.put(memory)
            del memory  # freeing it takes time too


def die_with_parent(lifeline: int) -> None:
    """Have Linux kill this process group when the pipe closes, even in the middle of an endless kernel."""
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def serve(connection: Connection, hatch: Hatch) -> None:
    host, asked = Host(hatch), select.poll()
    asked.register(connection, select.POLLIN)
    while True:
        try:
            method, arguments, awake = connection.recv()
        except EOFError:
            return
        try:
            with machine_faults(f"cannot {method}"):
                result = getattr(host, method)(*arguments)
            connection.send((result, None))
            if awake:
                stay_awake(asked)
        except (Failure, Unavailable) as error:
            connection.send((None, error))
        except Exception as error:
            # As text: unpickling a vendor's exception would import its library in the parent.
            detail = f"{type(error).__name__}: {error}\n{traceback.format_exc()}"
            connection.send((None, Failure(Kind.ERROR, detail)))


if __name__ == "__main__":
    requests, lifeline, hatch = map(int, sys.argv[1:])
    os.set_inheritable(requests, False)
    os.set_inheritable(hatch, False)
    die_with_parent(lifeline)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or importing NumPy sets a thread spinning on every core
    for name in ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"):  # an edit to a header there would rebuild nothing
        os.environ.pop(name, None)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash here is a result, and a run may have hundreds
    serve(Connection(requests), Hatch(hatch))
