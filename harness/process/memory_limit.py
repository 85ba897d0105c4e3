"""How large a launch this machine can take."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from lanewise.model.errors import Failure, Kind, machine_faults
from lanewise.model.interface import LARGE_LAUNCH_BYTES

# At its worst moment a launch is in the test's process, on its way, in the driver's process and on the device.
_COPIES = 4
_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # by controller, which version 2 leaves empty


@cache
def machine_bytes() -> int:
    """The memory of this machine, or the least that a cgroup allows this process."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for file in _limit_files():
        with suppress(OSError, ValueError):  # "max", for no limit
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """Of this process's cgroup and all above it. A container may see only its own, as the root."""
    groups: dict[str, str] = {}
    with suppress(OSError):
        for line in os.fsdecode(_MEMBERSHIP.read_bytes()).splitlines():
            controllers, _, path = line.partition(":")[2].partition(":")
            groups |= dict.fromkeys(controllers.split(","), path.lstrip("/"))
    for controller, name in _LIMIT_FILES.items():
        group = Path(groups.get(controller, ""))
        yield from (_CGROUPS / controller / each / name for each in (group, *group.parents))


@contextmanager
def room_for(size: int) -> Iterator[None]:
    """Around a launch with `size` bytes of buffers. Raises Failure if they do not fit."""
    asked = f"the buffers of this launch take {size / 2**20:,.0f} MiB"
    if size > (most := machine_bytes() // _COPIES):
        limit = f"the limit is {most / 2**20:,.0f} MiB, a quarter of this machine's memory"
        raise Failure(Kind.LAUNCH, f"{asked}, but {limit}; split the launch")
    with machine_faults("cannot launch"):
        try:
            yield
        except (MemoryError, OSError) as error:
            if size < LARGE_LAUNCH_BYTES or getattr(error, "errno", errno.ENOMEM) != errno.ENOMEM:
                raise
            limit = f"there is no memory for the {_COPIES} copies that it needs"
            raise Failure(Kind.LAUNCH, f"{asked}, and {limit}; split the launch, or raise `ulimit -v`") from None
