"""Descriptors for Hopper's tensor copy engine. They hold a device address, so only the driver can make one."""

import ctypes

from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import PendingTensorMap

_DATA_TYPES = {1: 0, 2: 1, 4: 2, 8: 4}  # CUtensorMapDataType, of the unsigned integer with so many bytes
_SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}
_ALIGNMENT = 128


def encode(pending: PendingTensorMap, address: int) -> bytes:
    """A CUtensorMap over the buffer at this address. Beyond the bounds it reads zeros."""
    room = ctypes.create_string_buffer(len(pending) + _ALIGNMENT)
    start = -ctypes.addressof(room) % _ALIGNMENT
    plan = pending.plan
    status = ctypes.CDLL("libcuda.so.1").cuTensorMapEncodeTiled(
        ctypes.byref(room, start),
        _DATA_TYPES[plan.element_bytes],
        2,
        ctypes.c_void_p(address),
        (ctypes.c_uint64 * 2)(*plan.bounds[::-1]),
        (ctypes.c_uint64 * 1)(plan.stride * plan.element_bytes),
        (ctypes.c_uint32 * 2)(*plan.box[::-1]),
        (ctypes.c_uint32 * 2)(1, 1),
        0,  # no interleaving
        _SWIZZLES[plan.swizzle],
        0,  # no promotion to L2
        0,  # zeros, not NaNs
    )
    if status:
        raise Failure(Kind.LAUNCH, f"cuTensorMapEncodeTiled returned {status} for {plan}")
    return room.raw[start : start + len(pending)]
