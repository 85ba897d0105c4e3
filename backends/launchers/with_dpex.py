"""Compiles a Python kernel and launches it with numba-dpex, on SYCL's default device.

Run replay.py with the Python of numba-dpex's environment, whose lib folder must be on LD_LIBRARY_PATH, and with
OCL_ICD_FILENAMES naming the libintelocl.so in that folder.
"""

import inspect
import runpy
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import dpctl.memory
import dpctl.tensor
import dpnp
import numba_dpex
import numpy as np
from numba_dpex.kernel_api import LocalAccessor

Types = Sequence[tuple[str, Sequence[int] | None]]
_DEFAULTS = numba_dpex.config.DPEX_OPT, numba_dpex.config.BUILD_KERNEL_OPTIONS


def load(module: bytes, about: dict[str, Any], options: list[str]) -> Callable[..., None]:
    """Compile the file's kernel for the recorded types, and return a function that launches it."""
    launch = about["launch"]
    sys.path[:0] = [option[2:] for option in options if option.startswith("-I")]
    set_optimiser(on="-O0" not in options)
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "kernel.py")).write_bytes(module)
        kernel = decorated(runpy.run_path(str(file))[about["entry"]])
    types = [(each["dtype"], each.get("shape")) for each in launch["arguments"]]
    groups, threads = (launch[key][: launch["dimensions"]] for key in ("groups", "threads"))
    prepare(kernel, stand_ins(types), len(groups))
    return lambda memory, arguments: run(kernel, memory, [each.passed for each in arguments], types, groups, threads)


def queue() -> Any:
    """numba-dpex wants all arguments on one queue, and puts local accessors on this one."""
    return dpctl.tensor.Device.create_device(None).sycl_queue


def set_optimiser(*, on: bool) -> None:
    """Both numba-dpex's own and the device runtime's."""
    config = numba_dpex.config
    config.DPEX_OPT, config.BUILD_KERNEL_OPTIONS = _DEFAULTS if on else (0, "-cl-opt-disable")


def decorated(function: Any) -> Any:
    """A plain function as a numba-dpex kernel. Anything else is returned as it is."""
    return numba_dpex.kernel(function) if inspect.isfunction(function) else function


def local_memory(kernel: Any) -> list[Any]:
    """The accessors that its last parameters have as their defaults."""
    return [default for default in kernel.py_func.__defaults__ or () if isinstance(default, LocalAccessor)]


def stand_ins(types: Types) -> list[Any]:
    """Arguments that numba gives the types of the real ones."""
    return [
        np.dtype(dtype).type(0) if shape is None else dpnp.empty(tuple(shape), dtype=dtype, sycl_queue=queue())
        for dtype, shape in types
    ]


def prepare(kernel: Any, arguments: Sequence[Any], dimensions: int) -> None:
    """Only a launch makes the runtime build the SPIR-V, so this is one of no threads."""
    nothing = numba_dpex.NdRange([0, 1, 1][:dimensions], [1] * dimensions)
    numba_dpex.call_kernel(kernel, nothing, *arguments, *local_memory(kernel))


def run(
    kernel: Any,
    memory: bytearray,
    arguments: Sequence[int | bytes],
    types: Types,
    groups: Sequence[int],
    threads: Sequence[int],
    around_kernel: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> None:
    """Copy `memory` to the device, launch the kernel, and copy it back."""
    on_device = dpctl.memory.MemoryUSMDevice(len(memory), alignment=256, queue=queue())
    on_device.copy_from_host(memory)
    passed = [_typed(on_device, each, *type) for each, type in zip(arguments, types, strict=True)]
    space = numba_dpex.NdRange([count * size for count, size in zip(groups, threads, strict=True)], threads)
    with around_kernel():
        numba_dpex.call_kernel(kernel, space, *passed, *local_memory(kernel))
    on_device.copy_to_host(memory)


def _typed(memory: Any, passed: int | bytes, dtype: str, shape: Sequence[int] | None) -> Any:
    """A scalar from its bytes, or the array at an offset in the device's memory."""
    if isinstance(passed, bytes):
        return np.frombuffer(passed, dtype)[0]
    view = dpctl.tensor.usm_ndarray(shape, dtype, buffer=memory, offset=passed // np.dtype(dtype).itemsize)
    return dpnp.asarray(view)  # which copies nothing
