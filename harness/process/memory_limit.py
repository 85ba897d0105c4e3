"""How large a launch this machine can take."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from lanewise.model.errors import Failure, Kind, machine_faults

# At its worst moment a launch is in the test's process, on its way, in the driver's process and on the device.
_COPIES = 4
_LARGE = 1 << 26  # bytes. If a smaller launch finds no memory, the machine is at fault.
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def machine_bytes() -> int:
    """The memory of this machine, or of its container."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for file in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # "max", for no limit
            limits.append(int(Path(file).read_text()))
    return min(limits)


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
            if size < _LARGE or getattr(error, "errno", errno.ENOMEM) != errno.ENOMEM:
                raise
            limit = f"there is no memory for the {_COPIES} copies that it needs"
            raise Failure(Kind.LAUNCH, f"{asked}, and {limit}; split the launch, or raise `ulimit -v`") from None
