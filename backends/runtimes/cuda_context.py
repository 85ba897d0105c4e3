"""Opens an NVIDIA GPU while NumPy and CuPy load, which takes about as long. This file imports neither."""

import ctypes
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

_SCHED_YIELD = 2  # a CUctx_flags. By default a wait for the GPU spins, on a core that a compiler could use.


@cache
def libcuda() -> ctypes.CDLL:
    """Raises OSError."""
    return ctypes.CDLL("libcuda.so.1")


@cache
def opening(selector: str) -> threading.Thread:
    """The thread that makes the context which CuPy will use."""
    (thread := threading.Thread(target=_open, args=[int(selector or 0)])).start()
    return thread


def _open(index: int) -> None:
    """Whatever fails here fails again in CuPy, and is reported then."""
    with suppress(OSError, AttributeError):
        cuda, device = libcuda(), ctypes.c_int()
        if not (cuda.cuInit(0) or cuda.cuDeviceGet(ctypes.byref(device), index)):
            cuda.cuDevicePrimaryCtxSetFlags_v2(device, _SCHED_YIELD)
            cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), device)


class EarlyDriver:
    """Makes a CudaDriver, and starts on its GPU before that class is imported."""

    def __new__(cls, selector: str, toolchain: Path | None) -> Any:
        opening(selector)
        return _driver()(selector, toolchain)

    @staticmethod
    def find() -> list[str]:
        return list(_driver().find())


def _driver() -> Any:
    from lanewise.backends.runtimes.cuda import CudaDriver

    return CudaDriver
