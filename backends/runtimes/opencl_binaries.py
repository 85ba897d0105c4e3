"""Machine code of Intel's CPU runtime, which dpctl can neither return nor load.

Raw OpenCL does both. SYCL's own interoperation then makes of the program what dpctl would have made from its source.
"""

import ctypes
import importlib
from typing import Any

from lanewise.backends import libraries
from lanewise.backends.opencl import OpenclDevice

# What sycl::get_native and sycl::make_kernel_bundle call, in the ABI of libsycl.
_NATIVE_CONTEXT = "_ZNK4sycl3_V17context9getNativeEv"
_MAKE_BUNDLE = "_ZN4sycl3_V16detail18make_kernel_bundleEmRKNS0_7contextEbNS0_12bundle_stateENS0_7backendE"
_EXECUTABLE, _OPENCL = 2, 1  # a sycl::bundle_state and a sycl::backend


class BinaryLoader:
    """Makes dpctl programs from machine code that was built earlier."""

    def __init__(self, queue: Any, device: OpenclDevice) -> None:
        """Raises LookupError if this SYCL or this dpctl has no way in."""
        self._device, self._context = device, queue.sycl_context
        try:
            (path,) = libraries.loaded("libsycl.so")
            sycl = ctypes.CDLL(str(path))
            native_context, self._make_bundle = sycl[_NATIVE_CONTEXT], sycl[_MAKE_BUNDLE]
            self._wrap = _from_dpctl("SyclProgram_Make")
        except (AttributeError, ImportError, ValueError) as error:
            raise LookupError(error) from None
        native_context.restype = ctypes.c_void_p
        self._reference = ctypes.c_void_p(self._context.addressof_ref())
        self._native_context = ctypes.c_void_p(native_context(self._reference))

    def load(self, binary: bytes, options: str) -> Any:
        program = self._device.program_from(binary, options, self._native_context)
        bundle = (ctypes.c_void_p * 2)()  # a std::shared_ptr, which is returned through a first argument
        self._make_bundle(bundle, program, self._reference, False, _EXECUTABLE, _OPENCL)
        return self._wrap(ctypes.addressof(bundle))


def _from_dpctl(name: str) -> Any:
    """A function of dpctl's C API that makes a Python object of a SYCL one."""
    capsule = importlib.import_module("dpctl.program._program").__pyx_capi__[name]
    signature_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    opening = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = opening(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature_of(capsule))
    return ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)(address)
