"""Copies another library's array to NumPy, through DLPack. `np.from_dlpack` knows neither bfloat16 nor fp8."""

import ctypes
from importlib import import_module
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

_VERSION = (1, 1)
_CPU, _ON_HOST = 1, (1, 3, 11)  # DLDeviceType: the others are CUDA's and ROCm's pinned memory
_VERSIONED_TENSOR_AT = 32  # in a DLManagedTensorVersioned
_NUMPY_TYPES = {0: "int{}", 1: "uint{}", 2: "float{}", 5: "complex{}", 6: "bool"}  # by DLDataTypeCode
_FP8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
_ML_TYPES = {(4, 16): "bfloat16", **{(code, 8): f"float8_{name}" for code, name in enumerate(_FP8, 7)}}

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DLPackArray(Protocol):
    """An array of PyTorch, JAX, CuPy or the like, on any device."""

    def __dlpack__(self, *arguments: Any, **keywords: Any) -> Any: ...

    def __dlpack_device__(self) -> Any: ...


class _Tensor(ctypes.Structure):
    """A DLTensor, as in dlpack.h."""

    _fields_ = (
        ("data", ctypes.c_size_t),
        *((name, ctypes.c_int32) for name in ("device_type", "device_id", "ndim")),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def is_array(value: object) -> bool:
    """Whether `as_numpy` takes it."""
    return hasattr(value, "__dlpack__") and not isinstance(value, type | np.generic)


def as_numpy(array: NDArray[Any] | DLPackArray, name: str) -> NDArray[Any]:
    """A NumPy array as it is, and a copy of any other. Raises TypeError, about `name`."""
    if isinstance(array, np.ndarray):
        return array
    try:
        capsule = _exported(array)
        return _copy_of(capsule)  # the capsule is not consumed, so it frees the tensor as it goes
    except (AttributeError, BufferError, TypeError, ValueError, RuntimeError) as error:
        sort = f"{type(array).__module__}.{type(array).__name__}"
        raise TypeError(f"{name} is a {sort} that cannot be read through DLPack: {error}") from None


def _exported(array: DLPackArray) -> object:
    on_host = array.__dlpack_device__()[0] in _ON_HOST
    try:
        return array.__dlpack__(max_version=_VERSION, **({} if on_host else {"dl_device": (_CPU, 0), "copy": True}))
    except TypeError:  # those keywords came with DLPack 1.0
        return array.__dlpack__()


def _copy_of(capsule: object) -> NDArray[Any]:
    name = _name_of(capsule)
    tensor = _Tensor.from_address(_pointer_in(capsule, name) + _VERSIONED_TENSOR_AT * name.endswith(b"_versioned"))
    if tensor.device_type not in _ON_HOST:
        raise BufferError("this release of its library cannot copy it from the GPU; move it to the CPU first")
    dtype, shape = _dtype(tensor.code, tensor.bits, tensor.lanes), tuple(tensor.shape[: tensor.ndim])
    copy = np.empty(shape, dtype)
    if copy.size:
        strides = tuple(dtype.itemsize * step for step in tensor.strides[: tensor.ndim]) if tensor.strides else None
        data = tensor.data + tensor.byte_offset, True
        interface = {"version": 3, "typestr": f"V{dtype.itemsize}", "shape": shape, "strides": strides, "data": data}
        copy[...] = np.asarray(SimpleNamespace(__array_interface__=interface)).view(dtype)
    return copy


def _dtype(code: int, bits: int, lanes: int) -> np.dtype[Any]:
    """Values that are packed into a byte, as pairs of fp4 are, come as that byte. Other vectors add a dimension."""
    if lanes > 1:
        return np.dtype(np.uint8 if bits * lanes == 8 else (_dtype(code, bits, 1), (lanes,)))
    if (code, bits) in _ML_TYPES:
        return np.dtype(getattr(import_module("ml_dtypes"), _ML_TYPES[code, bits]))  # type: ignore[no-any-return]
    if code in _NUMPY_TYPES and bits % 8 == 0:
        return np.dtype(_NUMPY_TYPES[code].format(bits))
    raise BufferError(f"its elements have {bits} bits and the type code {code}; pass a view of it as bytes")
