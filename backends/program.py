"""A compiler that is run anew for each build. Unlike a loaded library, it can be replaced or killed by itself."""

import re
import signal
from pathlib import Path

from lanewise.build.cache import file_sha256
from lanewise.errors import Failure, Kind, State, Unavailable
from lanewise.runtime.worker import ended_by

# How the fronts of gcc and clang tell of the end of one of their parts.
_TOLD = {
    signal.SIGKILL: re.compile(r"Killed signal terminated|with signal 9 |execute command: Killed"),
    signal.SIGTERM: re.compile(r"Terminated signal terminated|with signal 15 |execute command: Terminated"),
}


class Program:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._sha256 = self._hash()

    def require_undisturbed(self, status: int, log: str) -> None:
        """After each run of it: neither accident says anything about the kernel."""
        if self._hash() != self._sha256:
            cause = f"the compiler changed during the run: {self._path} was replaced"
            raise Unavailable(State.BROKEN, cause, "leave it alone until the run ends")
        for number, told in _TOLD.items():
            if status in (-number, 128 + number) or (status and told.search(log)):
                raise Failure(Kind.CRASH, f"{self._path.name} {ended_by(-number)}\n{log}".strip())

    def _hash(self) -> str | None:
        try:
            return file_sha256(self._path.resolve())
        except OSError:  # running it will say why
            return None
