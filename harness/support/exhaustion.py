"""Tells a build that failed for want of disk or memory from one that a kernel or a compiler is to blame for."""

import errno
import os
import re
import signal
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from lanewise.model.errors import DISK_ERRORS, DISK_FIX, MEMORY_FIX, MachineFault, State

# The words of the C library, and of the allocators of gcc, LLVM, EDG, C++ and Python.
_DISK_WORDS = (*map(os.strerror, DISK_ERRORS), str(signal.strsignal(signal.SIGXFSZ)))
_MEMORY_WORDS = (
    os.strerror(errno.ENOMEM),
    "memory exhausted",
    "out of memory",
    "instance of 'std::bad_alloc'",
    "MemoryError",
)
_SIGNS = (
    (_DISK_WORDS, "a compiler ran out of disk space", DISK_FIX),
    (_MEMORY_WORDS, "a compiler ran out of memory", MEMORY_FIX),
    (("failed to map segment",), "a library cannot be loaded", f"{MEMORY_FIX}; or move TMPDIR off a noexec disk"),
)
_ERROR_IN_SOURCE = re.compile(r"(?:\(\d+\)|:\d+:\d+): (?:\w+ )?error")
_QUOTED_SOURCE = re.compile(r"\s*\d+ \|")
# comgr, the most wasteful, unpacks its device libraries for each build.
_LEAST_ROOM, _AMPLE_ROOM = 1 << 16, 1 << 24


def require_sound_machine(log: str, source: Callable[[], str] = str, variables: Mapping[str, str] = os.environ) -> None:
    """After a build has failed. Raises MachineFault if the machine may be the cause.

    Words in the log count only if the `source` does not have them. Some compilers give no cause at all, and they have
    removed their files by now, so an error that is not in the source must be shown to have had room.
    """
    lines = [line.strip() for line in log.splitlines() if not _QUOTED_SOURCE.match(line)]
    for phrases, cause, fix in _SIGNS:
        for phrase in map(str.lower, phrases):
            said = next((line for line in lines if phrase in line.lower()), None)
            if said and phrase not in source().lower():
                raise MachineFault(State.BROKEN, f"{cause}: {said[:1000]}", fix)
    size = _LEAST_ROOM if _ERROR_IN_SOURCE.search(log) else _AMPLE_ROOM
    require_room(Path(variables.get("TMPDIR") or "/tmp"), size, next(iter(lines), ""))


def require_room(folder: Path, size: int = _LEAST_ROOM, after: str = "") -> None:
    """By writing, since quotas and limits on a file's size do not show in a disk's free space."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            for _ in range(size // _LEAST_ROOM):
                file.write(bytes(_LEAST_ROOM))
    except OSError as error:
        if error.errno in DISK_ERRORS:
            cause = f"{folder} cannot take a file of {size // 1024:,} KiB: {error.strerror}"
            raise MachineFault(State.BROKEN, f"{cause}\n{after[:1000]}".strip(), DISK_FIX) from None


def ended_by(code: int) -> str:
    """How a process with this return code ended."""
    how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
    return f"ended its process with {how}"


def killed_twice(detail: str) -> MachineFault:
    """Linux ends a process so when memory runs out."""
    summary = detail.partition("\n")[0]
    return MachineFault(
        State.BROKEN, f"a process was killed twice, perhaps because memory ran out: {summary}", MEMORY_FIX
    )
