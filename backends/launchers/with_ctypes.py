"""Launches a kernel that was built for one of Lanewise's host devices. The binary holds their scheduler."""

import ctypes
import mmap
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any

FAULTS = (3, 4)  # the scheduler's outcomes TRAPPED and OVERRAN


class Request(ctypes.Structure):
    """As in host_include/lanewise_scheduler.h."""

    _fields_ = (
        ("groups", ctypes.c_uint * 3),
        ("threads", ctypes.c_uint * 3),
        ("shared_bytes", ctypes.c_uint),
        ("count", ctypes.c_uint),
        ("arguments", ctypes.POINTER(ctypes.c_char_p)),
        ("sizes", ctypes.POINTER(ctypes.c_int)),
        ("message", ctypes.c_char * 512),
        ("cooperative", ctypes.c_uint),
        ("opposite_order", ctypes.c_uint),
    )

    @classmethod
    def of(cls, launch: Mapping[str, Any], values: Sequence[bytes], are_pointers: Sequence[bool]) -> "Request":
        """`values` are the arguments as the kernel gets them."""
        sizes = [-1 if is_pointer else len(value) for value, is_pointer in zip(values, are_pointers, strict=True)]
        count = len(values)
        arrays = (ctypes.c_char_p * count)(*values), (ctypes.c_int * count)(*sizes)
        flags = {name: launch.get(name, False) for name in ("cooperative", "opposite_order")}
        return cls(tuple(launch["groups"]), tuple(launch["threads"]), launch["shared_bytes"], count, *arrays, **flags)


def load(module: bytes, about: dict[str, Any], options: list[str]) -> Callable[..., str | None]:
    """Open the shared library, and return a function that launches its kernel."""
    launch = about["launch"]
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        file.write(module)
        file.flush()
        function = ctypes.CDLL(file.name)[f"lanewise_launch_{about['entry']}"]

    def run(memory: bytearray, arguments: Sequence[Any]) -> str | None:
        with mmap.mmap(-1, len(memory)) as aligned:
            aligned[:] = memory
            start = ctypes.addressof(ctypes.c_char.from_buffer(aligned))
            values = [each.as_bytes(start) for each in arguments]
            request = Request.of(launch, values, [each.is_pointer for each in arguments])
            if (outcome := function(ctypes.byref(request))) in FAULTS:
                return str(request.message.decode())
            if outcome:
                raise RuntimeError(request.message.decode())
            memory[:] = aligned[:]
        return None

    return run
