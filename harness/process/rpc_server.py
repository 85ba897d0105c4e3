"""The far side of a Subprocess: the only process in which a vendor library is loaded."""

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

from lanewise.model.errors import Failure, Kind, Unavailable, machine_faults
from lanewise.model.interface import Launch
from lanewise.model.stages import Unit
from lanewise.process.busy_wait import busy_wait
from lanewise.process.memory_limit import room_for
from lanewise.process.shared_buffer import SharedBuffer

_LIBC = ctypes.CDLL(None)


class RpcServer:
    """Holds a driver or a compiler, and the modules that a driver has loaded."""

    def __init__(self, shared_buffer: SharedBuffer) -> None:
        self._shared_buffer = shared_buffer
        self._hosted: Any = None
        self._modules: dict[str, object] = {}

    def find(self, driver: str) -> list[str]:
        return list(pkgutil.resolve_name(driver).find())

    def open(self, factory: str, *arguments: object) -> object:
        self._hosted = pkgutil.resolve_name(factory)(*arguments)
        return self._hosted.describe()

    def optional(self, method: str) -> object:
        return getattr(self._hosted, method, lambda: None)()

    def __getattr__(self, method: str) -> Any:
        return getattr(self._hosted, method)

    def load(self, name: str, module: bytes | Unit, in_place_of: str | None) -> None:
        if in_place_of:
            del self._modules[in_place_of]
        self._modules[name] = self._hosted.load(module)

    def specialise(self, name: str, launch: Launch) -> None:
        self._hosted.specialise(self._modules[name], launch)

    def launch(self, name: str, outline: Launch, size: int) -> None:
        """Its memory, of that size, comes and goes through the shared buffer."""
        clock = self._shared_buffer.clock
        with clock.paused(), room_for(size):
            memory = self._shared_buffer.take(size)
            try:
                with clock.running():
                    self._hosted.launch(self._modules[name], replace(outline, memory=memory, clock=clock))
            finally:
                _LIBC.fflush(None)
            self._shared_buffer.put(memory)
            del memory  # freeing it takes time too


def die_with_parent(parent_pipe: int) -> None:
    """Have Linux kill this process group when the pipe closes, even in the middle of an endless kernel."""
    if sys.platform == "linux":
        fcntl.fcntl(parent_pipe, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(parent_pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent_pipe, fcntl.F_SETFL, os.O_ASYNC)


def serve(connection: Connection, shared_buffer: SharedBuffer) -> None:
    """Answer calls until the parent goes."""
    host, asked = RpcServer(shared_buffer), select.poll()
    asked.register(connection, select.POLLIN)
    while True:
        try:
            method, arguments, spin = connection.recv()
        except EOFError:
            return
        try:
            with machine_faults(f"cannot {method}"):
                result = getattr(host, method)(*arguments)
            connection.send((result, None))
            if spin:
                busy_wait(asked)
        except (Failure, Unavailable) as error:
            connection.send((None, error))
        except Exception as error:
            # As text: unpickling a vendor's exception would import its library in the parent.
            detail = f"{type(error).__name__}: {error}\n{traceback.format_exc()}"
            connection.send((None, Failure(Kind.ERROR, detail)))


if __name__ == "__main__":
    requests, parent_pipe, shared_buffer = map(int, sys.argv[1:])
    os.set_inheritable(requests, False)
    os.set_inheritable(shared_buffer, False)
    die_with_parent(parent_pipe)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or importing NumPy sets a thread spinning on every core
    for name in ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"):  # an edit to a header there would rebuild nothing
        os.environ.pop(name, None)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash here is a result, and a run may have hundreds
    serve(Connection(requests), SharedBuffer(shared_buffer))
