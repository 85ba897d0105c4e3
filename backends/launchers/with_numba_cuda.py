"""Compiles a Python kernel and launches it with numba-cuda, on the first visible GPU."""

import ast
import math
import runpy
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.cudadrv.devicearray import DeviceNDArray
from numba.cuda.cudadrv.driver import CudaAPIError, binding, driver


def load(module: bytes, about: dict[str, Any], options: list[str]) -> Callable[..., str | None]:
    """Compile the file's kernel for the recorded types, and return a function that launches it."""
    launch = about["launch"]
    sys.path[:0] = [option[2:] for option in options if option.startswith("-I")]
    cuda.config.OPT = 0 if "-O0" in options else cuda.config.OPT
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "kernel.py")).write_bytes(module)
        kernel = afresh(runpy.run_path(str(file))[about["entry"]], optimise="-O0" not in options)
    types = [(each["dtype"], each.get("shape")) for each in launch["arguments"]]
    prepare(kernel, stand_ins(types), launch["shared_bytes"])

    def run(memory: bytearray, arguments: Sequence[Any]) -> str | None:
        on_host = np.frombuffer(memory, np.uint8)
        on_device = cuda.to_device(on_host)
        passed = [typed(on_device, each.passed, *type) for each, type in zip(arguments, types, strict=True)]
        kernel[tuple(launch["groups"]), tuple(launch["threads"]), 0, launch["shared_bytes"]](*passed)
        try:
            cuda.synchronize()
        except CudaAPIError as error:
            return f"the kernel faulted: {error}"
        on_device.copy_to_host(on_host)
        return None

    return run


def afresh(function: Any, *, optimise: bool) -> Any:
    """As its decorator asks, but without numba's disk cache, which may hold the work of another NVVM."""
    options = dict(getattr(function, "targetoptions", {}))
    if not optimise:
        options |= {"opt": False, "lto": False}  # the linker would optimise it again
    declared = getattr(function, "signatures", None) or None
    return cuda.jit(declared, **options)(getattr(function, "py_func", function))


def prepare(kernel: Any, arguments: Sequence[Any], shared_bytes: int) -> None:
    """Compile for such arguments, unless the kernel declares its types."""
    if kernel._can_compile:
        kernel.compile(tuple(map(kernel.typeof_pyval, arguments)))
    for overload in kernel.overloads.values() if shared_bytes else ():  # numba does not opt in to more than 48 KiB
        most = binding.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        driver.cuKernelSetAttribute(
            most, shared_bytes, overload.library.get_cufunc().handle, cuda.current_context().device.id
        )


def stand_ins(types: Sequence[tuple[str, Sequence[int] | None]]) -> list[Any]:
    """Arguments that numba gives the types of the real ones."""
    return [
        np.zeros((), as_dtype(dtype))[()] if shape is None else np.empty([2] * len(shape), as_dtype(dtype))
        for dtype, shape in types
    ]


def typed(memory: Any, passed: int | bytes, name: str, shape: Sequence[int] | None) -> Any:
    """A scalar from its bytes, or the array at an offset in the device's memory."""
    dtype = as_dtype(name)
    if shape is None or isinstance(passed, bytes):
        return np.frombuffer(bytearray(passed), dtype)[0]
    strides = tuple(dtype.itemsize * max(1, math.prod(shape[axis + 1 :])) for axis in range(len(shape)))
    return DeviceNDArray(tuple(shape), strides, dtype, gpu_data=memory.gpu_data.view(passed))


def as_dtype(name: str) -> np.dtype[Any]:
    """The inverse of `str`, which spells a record as a list or a dict."""
    dtype: np.dtype[Any] = np.dtype(ast.literal_eval(name) if name.startswith(("[", "{")) else name)
    return dtype
