"""Passes for CuPy under a stand-in for compute-sanitizer. Kernels do nothing, and their names say what is reported."""

import ctypes
import os
import sys
import threading
from types import SimpleNamespace

from lanewise.backends.runtimes import cuda as cuda_driver

__version__ = "0"
ACTING = os.environ.get("SANITIZER_ACTS")
LOG = open(os.environ["SANITIZER_LOG"], "a", buffering=1)  # noqa: PTH123, SIM115
allocations, pending = {}, []


class Error(RuntimeError):
    pass


def malloc(size):
    if ACTING == "refusing":
        raise Error("cudaErrorUnknown")
    buffer = ctypes.create_string_buffer(size)
    allocations[ctypes.addressof(buffer)] = buffer
    return ctypes.addressof(buffer)


def function(name):
    def launch(groups, threads, arguments, shared_bytes):
        if "faulty" in name or ("canary" in name and ACTING != "blind"):
            size = len(allocations.get(int(arguments[0]), ""))
            pending.extend(["Invalid __global__ read of size 4 bytes", f"    at {name}+0x10, given {size} bytes", ""])
            if "faulty" in name:
                return
            lines, pending[:] = pending[:], []
            # Late, as the sanitizer's own process may be.
            threading.Timer(0.05, lambda: LOG.writelines(f"========= {line}\n" for line in lines)).start()

    launch.ptr = 0
    return launch


properties = {"major": 9, "minor": 0, "name": b"Stand-in", "warpSize": 32, "maxThreadsPerBlock": 1024}
runtime = SimpleNamespace(
    is_hip=False,
    CUDARuntimeError=Error,
    getDeviceCount=lambda: 1,
    setDevice=lambda index: None,
    getDeviceProperties=lambda index: properties | {"sharedMemPerBlock": 49152, "sharedMemPerBlockOptin": 0},
    driverGetVersion=lambda: 13000,
    malloc=malloc,
    free=lambda address: None,
    memcpy=lambda to, source, size, kind: ctypes.memmove(to, source, size),
    memcpyHostToDevice=1,
    memcpyDeviceToHost=2,
    deviceSynchronize=lambda: None,
)
sys.modules["cupy.cuda"] = SimpleNamespace(
    runtime=runtime,
    driver=SimpleNamespace(CUDADriverError=Error),
    Module=lambda: SimpleNamespace(load=lambda module: None, get_function=function),
)
__path__ = []
cuda_driver.libcuda = lambda: None
sys.modules["lanewise.backends.runtimes.sanitizer"]._PATIENCE = 1 if ACTING == "blind" else 30
