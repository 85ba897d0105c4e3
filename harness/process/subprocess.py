"""A child process that hosts one object, under a deadline kept from outside."""

import contextlib
import os
import pickle
import select
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.resources import files
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from lanewise.model.errors import Failure, Killed, Kind, MachineFault, State, Unavailable, machine_faults
from lanewise.model.interface import Interpreter
from lanewise.process.busy_wait import busy_wait
from lanewise.process.output import Output
from lanewise.process.shared_buffer import SharedBuffer
from lanewise.support.exhaustion import ended_by

_COPY_SECONDS = 300


@dataclass(frozen=True)
class Surroundings:
    """A process's folder and variables. One that starts in the middle of a test must not take that test's."""

    folder: Path
    variables: dict[str, str]

    @classmethod
    def now(cls) -> "Surroundings":
        found = ((name, os.environ.get(name)) for name in list(os.environ))  # another thread may remove one
        return cls(Path.cwd(), {name: value for name, value in found if value is not None})


class Subprocess:
    """A fresh interpreter, since a vendor library survives neither a fork nor its own faults."""

    @machine_faults("cannot start a process")
    def __init__(self, interpreter: Interpreter | None = None, surroundings: Surroundings | None = None) -> None:
        interpreter, surroundings = interpreter or Interpreter(), surroundings or Surroundings.now()
        self.under = interpreter.under
        command = [*interpreter.under, *_command(interpreter.environment)]
        self._connection, theirs = Pipe()
        parent_pipe, self._parent_pipe = os.pipe()
        self._output = Output()
        self._shared_buffer = SharedBuffer.make()
        self._answered = select.poll()
        self._answered.register(self._connection, select.POLLIN)
        descriptors = (theirs.fileno(), parent_pipe, self._shared_buffer.descriptor)
        self._process = subprocess.Popen(
            [*command, *map(str, descriptors)],
            cwd=surroundings.folder,
            env={**surroundings.variables, **interpreter.variables},
            stdin=subprocess.DEVNULL,
            stdout=self._output.file,
            stderr=subprocess.STDOUT,
            pass_fds=descriptors,
            start_new_session=True,  # so that one signal ends it together with any compiler it started
        )
        theirs.close()
        os.close(parent_pipe)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(
        self,
        method: str,
        *arguments: object,
        doing: str,
        seconds: float,
        memory: bytearray | None = None,
        spin: bool = False,
    ) -> Any:
        """Call a method of the hosted object. A crash or a missed deadline ends the process, and raises.

        Given `memory`, the method gets its size as a last argument, and the result is what it left in the buffer.
        If `spin`, this side busy-waits a moment for the answer, and the other for the next call.
        """
        self._output.clear()
        self._shared_buffer.clock.reset()
        if memory is not None:
            arguments = (*arguments, len(memory))
            with machine_faults(f"cannot hand its buffers to {doing}"):
                self._shared_buffer.put(memory)
        try:
            self._connection.send_bytes(pickle.dumps((method, arguments, spin)))  # `send` makes a pickler each time
            if spin:
                busy_wait(self._answered)
            if not self._answers_within(seconds):
                self.kill()
                raise Failure(Kind.TIMEOUT, f"{doing} took more than {seconds:g} s, and was stopped")
            result, error = self._connection.recv()
            if memory is not None and error is None:
                result = self._shared_buffer.take(len(memory))
        except (EOFError, OSError):
            raise self._death(doing) from None
        except Failure:
            raise
        except BaseException:  # interrupted: the late answer must not be taken for the next call's
            self.kill()
            raise
        if error is not None:
            raise error
        return result

    def printed(self) -> str:
        """What the last call wrote to stdout and stderr."""
        return self._output.text()

    def kill_nowait(self) -> None:
        """As `kill`, without waiting for the end."""
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def kill(self) -> None:
        self.kill_nowait()
        with contextlib.suppress(subprocess.TimeoutExpired):  # a wedged driver can hold it for good
            self._process.wait(10)

    def close(self) -> None:
        self.kill()
        self._connection.close()
        self._output.file.close()
        self._shared_buffer.close()
        os.close(self._parent_pipe)

    def _answers_within(self, seconds: float) -> bool:
        started, left = time.monotonic(), seconds
        while not self._answered.poll(1000 * min(0.5, max(0.001, left))):
            now, copying = time.monotonic(), self._shared_buffer.clock.seconds_paused
            if (left := started + copying + seconds - now) <= 0:
                return False
            if copying > _COPY_SECONDS:
                cause = f"copying a launch's buffers took more than {_COPY_SECONDS} s"
                raise MachineFault(State.BROKEN, cause, "check the device, and that the machine is not swapping")
            self._output.limit()
        return True

    def _death(self, doing: str) -> Failure:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self.kill()
        code = self._process.returncode or 0
        sort = Killed if -code in (signal.SIGKILL, signal.SIGTERM) else Failure
        return sort(Kind.CRASH, f"{doing} {ended_by(code)}\n{self.printed()}".strip())


def _command(environment: Path | None) -> list[str]:
    if environment is None:
        return [sys.executable, "-P", "-m", "lanewise.process.rpc_server"]
    if not os.access(python := environment / "bin" / "python", os.X_OK):
        raise Unavailable(State.BROKEN, f"cannot run {python}", "make that environment again")
    # -I, since PYTHONPATH names packages for this Python, and they would hide that environment's own.
    lent = [str(files(package)) for package in ("lanewise", "lanewise.backends")]
    return [str(python), "-I", str(Path(__file__).with_name("venv_bootstrap.py")), *lent]
