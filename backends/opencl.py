"""What dpctl does not tell about an OpenCL device: its extensions, its runtime's file, and build logs."""

import ctypes
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from lanewise.backends import libraries

_DEVICE_TYPE_ALL = 0xFFFFFFFF
_DEVICE_NAME, _DRIVER_VERSION, _DEVICE_EXTENSIONS, _PROGRAM_BUILD_LOG = 0x102B, 0x102D, 0x1030, 0x1183


class OpenclDevice:
    """The device that dpctl knows by this name and driver version. Import dpctl first: it brings the loader."""

    def __init__(self, name: str, driver_version: str) -> None:
        self._cl = libraries.load("libOpenCL.so.1", "reinstall Lanewise's sycl extra")
        self._cl.clCreateContext.restype = self._cl.clCreateProgramWithSource.restype = ctypes.c_void_p
        for platform in _handles(self._cl.clGetPlatformIDs):
            for device in _handles(self._cl.clGetDeviceIDs, platform, ctypes.c_uint64(_DEVICE_TYPE_ALL)):
                self._platform, self._device = platform, device
                if (self._info(_DEVICE_NAME), self._info(_DRIVER_VERSION)) == (name.strip(), driver_version.strip()):
                    return
        raise LookupError(f"the OpenCL loader does not list {name} with the driver {driver_version}")

    @property
    def extensions(self) -> set[str]:
        return set(self._info(_DEVICE_EXTENSIONS).split())

    @property
    def runtime(self) -> Path:
        """By cl_khr_icd, a platform starts with a table of its runtime's functions; the second is clGetPlatformInfo."""
        table = ctypes.cast(self._platform, ctypes.POINTER(ctypes.POINTER(ctypes.c_size_t)))[0]
        return libraries.file_holding(table[1])

    def build_log(self, text: str, options: str) -> str:
        cl, device = self._cl, self._device
        context = ctypes.c_void_p(cl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
        source = ctypes.c_char_p(text.encode())
        program = ctypes.c_void_p(cl.clCreateProgramWithSource(context, 1, ctypes.byref(source), None, None))
        status = cl.clBuildProgram(program, 1, ctypes.byref(device), options.encode(), None, None)
        log = _text(cl.clGetProgramBuildInfo, program, device, _PROGRAM_BUILD_LOG)
        cl.clReleaseProgram(program)
        cl.clReleaseContext(context)
        return f"{log}\nclBuildProgram returned {status}, with the options {options}"

    def _info(self, parameter: int) -> str:
        return _text(self._cl.clGetDeviceInfo, self._device, parameter)


def option_string(options: Sequence[str], standard: str = "3.0") -> str:
    """OpenCL takes its options as one string, and knows only double quotes."""
    default = [] if any(option.startswith("-cl-std") for option in options) else [f"-cl-std=CL{standard}"]
    return " ".join(
        f'-I "{option[2:]}"' if option.startswith("-I") and shlex.quote(option) != option else option
        for option in [*default, *options]
    )


def _handles(query: Callable[..., int], *subject: Any) -> Iterator[ctypes.c_void_p]:
    count = ctypes.c_uint()
    query(*subject, 0, None, ctypes.byref(count))
    handles = (ctypes.c_void_p * count.value)()
    query(*subject, count, handles, None)
    return map(ctypes.c_void_p, handles)


def _text(query: Callable[..., int], *subject: Any) -> str:
    size = ctypes.c_size_t()
    query(*subject, ctypes.c_size_t(0), None, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value + 1)
    query(*subject, size, buffer, None)
    return buffer.value.decode(errors="replace").strip()
