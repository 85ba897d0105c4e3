"""Loads a binary and launches its kernel with CuPy, on the first visible GPU."""

from collections.abc import Callable, Sequence
from typing import Any

import cupy
import numpy as np

MAX_DYNAMIC_SHARED_SIZE_BYTES = 8  # a CUfunction_attribute
_modules: list[bytes] = []  # kept, since HIP may read them as late as the first launch


def load(module: bytes, about: dict[str, Any], options: list[str]) -> Callable[..., str | None]:
    launch, runtime = about["launch"], cupy.cuda.runtime
    runtime.free(0)  # makes the context
    _modules.append(module)
    loaded = cupy.cuda.Module()
    loaded.load(module)

    def run(memory: bytearray, arguments: Sequence[int | bytes]) -> str | None:
        function = loaded.get_function(about["entry"])
        if launch["shared_bytes"] and not runtime.is_hip:
            cupy.cuda.driver.funcSetAttribute(function.ptr, MAX_DYNAMIC_SHARED_SIZE_BYTES, launch["shared_bytes"])
        on_host, on_device = np.frombuffer(memory, np.uint8).ctypes.data, runtime.malloc(len(memory))
        runtime.memcpy(on_device, on_host, len(memory), runtime.memcpyHostToDevice)
        passed = [np.uint64(on_device + each) if isinstance(each, int) else value(each) for each in arguments]
        function(tuple(launch["groups"]), tuple(launch["threads"]), tuple(passed), launch["shared_bytes"])
        try:
            runtime.deviceSynchronize()
        except runtime.CUDARuntimeError as error:
            return f"the kernel faulted: {error}"
        runtime.memcpy(on_host, on_device, len(memory), runtime.memcpyDeviceToHost)
        runtime.free(on_device)
        return None

    return run


def value(scalar: bytes) -> Any:
    """CuPy passes a one-element array as the struct that it holds."""
    size = len(scalar)
    return np.frombuffer(scalar, f"u{size}")[0] if size in (1, 2, 4, 8) else np.frombuffer(scalar, f"V{size}")
