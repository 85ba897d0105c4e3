"""What dpctl does not tell about an OpenCL device: its extensions, its runtime's file, build logs and binaries."""

import ctypes
import os
import shlex
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lanewise.backends import libraries
from lanewise.backends.compilers.rtc import compile_failure
from lanewise.model.kernel import source_bytes
from lanewise.support.includes import without_folders
from lanewise.support.logs import Log

_DEVICE_TYPE_ALL = 0xFFFFFFFF
_DEVICE_NAME, _DRIVER_VERSION, _DEVICE_EXTENSIONS, _PROGRAM_BUILD_LOG = 0x102B, 0x102D, 0x1030, 0x1183
_OPENCL_C_FEATURES, _SPIRV_CAPABILITIES, _IP_VERSION_INTEL, _DEVICE_ID_INTEL = 0x106F, 0x12BB, 0x4250, 0x4251
_PROGRAM_BINARY_SIZES, _PROGRAM_BINARIES = 0x1165, 0x1166
_NAME_VERSION = struct.Struct("4x64s")


class OpenclDevice:
    """The device that dpctl knows by this name and driver version. Import dpctl first: it brings the loader.

    A GPU on Level Zero has a twin here, with another version and perhaps another name: give its PCI id, if known.
    """

    def __init__(self, name: str, driver_version: str | None, pci_id: int | None = None) -> None:
        self._cl = cl = libraries.load("libOpenCL.so.1", "reinstall Lanewise's sycl extra")
        for made in ("Context", "ProgramWithSource", "ProgramWithIL", "ProgramWithBinary"):
            getattr(cl, f"clCreate{made}").restype = ctypes.c_void_p
        for platform in _handles(cl.clGetPlatformIDs):
            for device in _handles(cl.clGetDeviceIDs, platform, ctypes.c_uint64(_DEVICE_TYPE_ALL)):
                self._platform, self._device = platform, device
                same_model = self.pci_id == pci_id if pci_id else self._info(_DEVICE_NAME) == name.strip()
                if same_model and (driver_version is None or self._info(_DRIVER_VERSION) == driver_version.strip()):
                    return
        driver = f" with the driver {driver_version}" if driver_version else ""
        raise LookupError(f"the OpenCL loader does not list {name.strip()}{driver}")

    @property
    def pci_id(self) -> int:
        """0 without cl_intel_device_attribute_query."""
        return int.from_bytes(_bytes(self._cl.clGetDeviceInfo, self._device, _DEVICE_ID_INTEL), sys.byteorder)

    @property
    def ip_version(self) -> int:
        """Of the hardware. 0 without cl_intel_device_attribute_query."""
        return int.from_bytes(_bytes(self._cl.clGetDeviceInfo, self._device, _IP_VERSION_INTEL), sys.byteorder)

    @property
    def language_features(self) -> list[str]:
        """The optional parts of OpenCL C 3.0, by their macros."""
        listed = _bytes(self._cl.clGetDeviceInfo, self._device, _OPENCL_C_FEATURES)
        return [name.partition(b"\0")[0].decode() for (name,) in _NAME_VERSION.iter_unpack(listed)]

    @property
    def spirv_capabilities(self) -> set[int]:
        """None without cl_khr_spirv_queries."""
        return set(memoryview(_bytes(self._cl.clGetDeviceInfo, self._device, _SPIRV_CAPABILITIES)).cast("I"))

    @property
    def extensions(self) -> set[str]:
        return set(self._info(_DEVICE_EXTENSIONS).split())

    @property
    def runtime(self) -> Path:
        """By cl_khr_icd, a platform starts with a table of its runtime's functions; the second is clGetPlatformInfo."""
        table = ctypes.cast(self._platform, ctypes.POINTER(ctypes.POINTER(ctypes.c_size_t)))[0]
        return libraries.file_holding(table[1])

    def build_log(self, module: str | bytes, options: str) -> str:
        """Of building OpenCL C, or SPIR-V, once more."""
        with self._program(module) as program:
            return self._build(program, options)[1]

    def binary(self, module: str | bytes, options: str) -> bytes:
        """The machine code of OpenCL C, or SPIR-V. Raises Failure."""
        with self._program(module) as program:
            self._require_built(program, options)
            size = int.from_bytes(_bytes(self._cl.clGetProgramInfo, program, _PROGRAM_BINARY_SIZES), sys.byteorder)
            buffer = ctypes.create_string_buffer(size)
            buffers = (ctypes.c_void_p * 1)(ctypes.addressof(buffer))
            self._cl.clGetProgramInfo(
                program, _PROGRAM_BINARIES, ctypes.c_size_t(ctypes.sizeof(buffers)), buffers, None
            )
            return buffer.raw

    def program_from(self, binary: bytes, options: str, context: ctypes.c_void_p) -> ctypes.c_void_p:
        """Raises Failure."""
        pointed_at = self._device, ctypes.c_size_t(len(binary)), ctypes.c_char_p(binary)
        made = self._cl.clCreateProgramWithBinary(context, 1, *map(ctypes.byref, pointed_at), None, None)
        self._require_built(program := ctypes.c_void_p(made), options)
        return program

    @contextmanager
    def _program(self, module: str | bytes) -> Iterator[ctypes.c_void_p]:
        cl = self._cl
        context = ctypes.c_void_p(cl.clCreateContext(None, 1, ctypes.byref(self._device), None, None, None))
        if isinstance(module, bytes):
            made = cl.clCreateProgramWithIL(context, module, ctypes.c_size_t(len(module)), None)
        else:
            text = ctypes.c_char_p(source_bytes(module))
            made = cl.clCreateProgramWithSource(context, 1, ctypes.byref(text), None, None)
        try:
            yield ctypes.c_void_p(made)
        finally:
            cl.clReleaseProgram(ctypes.c_void_p(made))
            cl.clReleaseContext(context)

    def _require_built(self, program: ctypes.c_void_p, options: str) -> None:
        status, log = self._build(program, options)
        if status:
            raise compile_failure("OpenCL", log)

    def _build(self, program: ctypes.c_void_p, options: str) -> tuple[int, str]:
        status = self._cl.clBuildProgram(program, 1, ctypes.byref(self._device), os.fsencode(options), None, None)
        answer = _answer(self._cl.clGetProgramBuildInfo, program, self._device, _PROGRAM_BUILD_LOG)
        log = str(Log(answer)).partition("\0")[0].strip()
        return status, f"{log}\nclBuildProgram returned {status}, with the options {options or 'left empty'}"

    def _info(self, parameter: int) -> str:
        return _text(self._cl.clGetDeviceInfo, self._device, parameter)


def option_string(options: Sequence[str], standard: str = "3.0") -> str:
    """OpenCL takes its options as one string, and knows only double quotes."""
    default = [] if any(option.startswith("-cl-std") for option in options) else [f"-cl-std=CL{standard}"]
    return " ".join(
        f'-I "{option[2:]}"' if option.startswith("-I") and shlex.quote(option) != option else option
        for option in [*default, *options]
    )


def spirv_option_string(options: Sequence[str]) -> str:
    """Without the preprocessor's, which a run gives to every kernel alike."""
    return " ".join(option for option in without_folders(options) if not option.startswith(("-D", "-cl-std")))


def _handles(query: Callable[..., int], *subject: Any) -> Iterator[ctypes.c_void_p]:
    count = ctypes.c_uint()
    query(*subject, 0, None, ctypes.byref(count))
    handles = (ctypes.c_void_p * count.value)()
    query(*subject, count, handles, None)
    return map(ctypes.c_void_p, handles)


def _text(query: Callable[..., int], *subject: Any) -> str:
    return _bytes(query, *subject).partition(b"\0")[0].decode(errors="replace").strip()


def _bytes(query: Callable[..., int], *subject: Any) -> bytes:
    return bytes(_answer(query, *subject))


def _answer(query: Callable[..., int], *subject: Any) -> memoryview:
    """Empty if the runtime does not know the question."""
    size = ctypes.c_size_t()
    query(*subject, ctypes.c_size_t(0), None, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    query(*subject, size, buffer, None)
    return memoryview(buffer)
