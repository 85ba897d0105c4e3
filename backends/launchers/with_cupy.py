"""Loads a binary and launches its kernel with CuPy, on the first visible GPU."""

import ctypes
import importlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

MAX_DYNAMIC_SHARED_SIZE_BYTES, NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 8, 14  # of CUfunction_attribute
COOPERATIVE, CLUSTER_DIMENSION = 2, 4  # of CUlaunchAttributeID
_modules: list[bytes] = []  # kept, since HIP may read them as late as the first launch
DEFAULT_ROCM = "/opt/rocm"
# What importing cupy-rocm-7-0 needs. Its extension modules name no folder, and these find their own dependencies.
CUPY_LINKS_TO = ("libamdhip64.so.7", "librocfft.so.0", "libroctracer64.so.4")


class LaunchAttribute(ctypes.Structure):
    """A CUlaunchAttribute. Its id is an int and four bytes of padding."""

    _fields_ = (("id", ctypes.c_uint64), ("value", ctypes.c_uint * 16))


class LaunchConfig(ctypes.Structure):
    """A CUlaunchConfig."""

    _fields_ = (
        *((name, ctypes.c_uint * 3) for name in ("grid", "block")),
        ("shared_bytes", ctypes.c_uint),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.POINTER(LaunchAttribute)),
        ("count", ctypes.c_uint),
    )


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

    def run(memory: bytearray, arguments: Sequence[Any]) -> str | None:
        function = loaded.get_function(about["entry"])
        if launch["shared_bytes"] and not runtime.is_hip:
            cupy.cuda.driver.funcSetAttribute(function.ptr, MAX_DYNAMIC_SHARED_SIZE_BYTES, launch["shared_bytes"])
        on_host, on_device = np.frombuffer(memory, np.uint8).ctypes.data, runtime.malloc(len(memory))
        runtime.memcpy(on_device, on_host, len(memory), runtime.memcpyHostToDevice)
        start(cupy.cuda, function, [each.as_bytes(on_device) for each in arguments], launch)
        try:
            runtime.deviceSynchronize()
        except runtime.CUDARuntimeError as error:
            return f"the kernel faulted: {error}"
        runtime.memcpy(on_host, on_device, len(memory), runtime.memcpyDeviceToHost)
        runtime.free(on_device)
        return None

    return run


def start(cuda: Any, function: Any, arguments: Sequence[bytes], launch: Mapping[str, Any]) -> None:
    """Queue the kernel. `cuda` is the module cupy.cuda, which has no clusters, and no cooperative launch for HIP."""
    groups, threads, shared_bytes = tuple(launch["groups"]), tuple(launch["threads"]), launch["shared_bytes"]
    cluster, cooperative = launch.get("cluster"), launch.get("cooperative")
    if not (cluster or cooperative):
        function(groups, threads, tuple(map(value, arguments)), shared_bytes)
        return
    handle, values = ctypes.c_void_p(function.ptr), (ctypes.c_char_p * len(arguments))(*arguments)
    if cuda.runtime.is_hip:
        hip = ctypes.CDLL(CUPY_LINKS_TO[0])
        status = hip.hipModuleLaunchCooperativeKernel(handle, *groups, *threads, shared_bytes, None, values)
    else:
        attributes = [LaunchAttribute(COOPERATIVE, (1,))] if cooperative else []
        if cluster:
            attributes.append(LaunchAttribute(CLUSTER_DIMENSION, tuple(cluster)))
            cuda.driver.funcSetAttribute(function.ptr, NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)  # more than 8 groups
        listed = (LaunchAttribute * len(attributes))(*attributes)
        config = LaunchConfig(groups, threads, shared_bytes, None, listed, len(listed))
        status = ctypes.CDLL("libcuda.so.1").cuLaunchKernelEx(ctypes.byref(config), handle, values, None)
    if status:
        raise cuda.driver.CUDADriverError(status)


def value(octets: bytes) -> Any:
    """CuPy passes a one-element array as the struct that it holds."""
    size = len(octets)
    return np.frombuffer(octets, f"u{size}")[0] if size in (1, 2, 4, 8) else np.frombuffer(octets, f"V{size}")
