"""The three ways in which things go wrong: a case fails, a device is unavailable, or a user mistyped."""

import difflib
import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum, StrEnum
from typing import Self

_MOST_LISTED = 100  # of the names to choose from
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
DISK_FIX = "free some disk space, or set TMPDIR to a folder with more; also check quotas and `ulimit -f`"
MEMORY_FIX = "free some memory, raise the memory limit, or run fewer processes at once"


class Kind(StrEnum):
    """Why a case failed."""

    MISMATCH = "mismatch"
    DRIFT = "drift"
    OVERRUN = "overrun"
    UNWRITTEN = "unwritten"
    SUB_GROUP_SIZE = "sub_group_size"
    COMPILE = "compile"
    LAUNCH = "launch"
    CRASH = "crash"
    TIMEOUT = "timeout"
    ERROR = "error"


class Failure(AssertionError):
    """One case's failure. The first line of `detail` stands alone as its summary."""

    def __init__(self, kind: Kind, detail: str) -> None:
        super().__init__(kind, detail)
        self.kind = kind
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"

    def reworded(self, detail: str) -> Self:
        """A new one of its sort."""
        return type(self)(self.kind, detail)


class Killed(Failure):
    """A process got a signal that no kernel or compiler raises: it came from an operator, or from want of memory."""


class State(StrEnum):
    """What `lanewise devices` says of a back end."""

    READY = "ready"
    NOT_INSTALLED = "not installed"
    NO_DEVICE = "no device"
    BROKEN = "broken"


class Unavailable(Exception):
    """A device or a compiler cannot be used."""

    def __init__(self, state: State, cause: str, fix: str) -> None:
        super().__init__(state, cause, fix)
        self.state = state
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.state}: {self.cause}\n  fix: {self.fix}"


class UnknownArchitecture(Unavailable):
    """The compiler works, but does not build for this device."""


class WrongCompiler(Unavailable):
    """The compiler that the user named is unknown, or is for other devices. The device itself may be ready."""

    def __str__(self) -> str:
        return f"{self.cause}\n  fix: {self.fix}"


class MachineFault(Unavailable):
    """The machine has run out of disk or memory. No kernel or compiler is to blame, and the run is incomplete."""

    def __str__(self) -> str:
        return f"a fault of this machine: {self.cause}\n  fix: {self.fix}"


def require_other_cause(error: BaseException, doing: str) -> None:
    """Raises MachineFault if `error` says that the machine has run out of disk or memory."""
    number = error.errno if isinstance(error, OSError) else errno.ENOMEM if isinstance(error, MemoryError) else None
    if number and number in (*DISK_ERRORS, errno.ENOMEM):
        fix = MEMORY_FIX if number == errno.ENOMEM else DISK_FIX
        raise MachineFault(State.BROKEN, f"{doing}: {os.strerror(number)}", fix) from None


@contextmanager
def machine_faults(doing: str) -> Iterator[None]:
    """As `require_other_cause`, around Lanewise's own use of files and memory."""
    try:
        yield
    except (OSError, MemoryError) as error:
        require_other_cause(error, doing)
        raise


class UsageError(ValueError):
    """An option, marker or file says something that Lanewise cannot follow."""


class ExitCode(IntEnum):
    """How a command ends."""

    ACCEPTED = 0
    FAILED = 1
    INCOMPLETE = 2
    USAGE = 4
    MISSING = 6
    NOT_COMPARABLE = 7


def unknown(what: str, name: object, known: Iterable[str]) -> UsageError:
    """The error for a misspelt name, with the nearest right one."""
    choices = sorted(map(str, known))
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=1, cutoff=0.5)
    if len(choices) > _MOST_LISTED:
        choices = [*choices[:: len(choices) // 4][:4], f"and {len(choices) - 4} others"]
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return UsageError(f"unknown {what} {name!r}; {hint}")
