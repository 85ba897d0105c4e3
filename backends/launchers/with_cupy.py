"""Loads a binary and launches its kernel with CuPy, on the first visible GPU."""

import ctypes
import importlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

MAX_DYNAMIC_SHARED_SIZE_BYTES = 8  # a CUfunction_attribute
_modules: list[bytes] = []  # kept, since HIP may read them as late as the first launch
DEFAULT_ROCM = "/opt/rocm"
# What importing cupy-rocm-7-0 needs. Its extension modules name no folder, and these find their own dependencies.
CUPY_LINKS_TO = ("libamdhip64.so.7", "librocfft.so.0", "libroctracer64.so.4")


def load_rocm() -> None:
    """Load CuPy's libraries from ROCm's folder, which the loader does not search. LD_LIBRARY_PATH comes first."""
    folder = Path(os.environ.get("ROCM_PATH") or DEFAULT_ROCM, "lib")
    if not os.access(folder / CUPY_LINKS_TO[0], os.F_OK):  # another release's rocFFT has the same name
        return
    searched = [Path(each) for each in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep) if each]
    for name in CUPY_LINKS_TO:
        if os.access(folder / name, os.F_OK) and not any(os.access(each / name, os.F_OK) for each in searched):
            ctypes.CDLL(str(folder / name))


def load(module: bytes, about: dict[str, Any], options: list[str]) -> Callable[..., str | None]:
    """Put the binary on the GPU, and return a function that launches its kernel."""
    if about["target"].startswith("hip/"):
        load_rocm()
    cupy = importlib.import_module("cupy")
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
