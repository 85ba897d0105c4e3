"""The arguments of a launch that are not plain inputs."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lanewise.model import dlpack
from lanewise.model.interface import POINTER_BYTES, TensorMap

Array = NDArray[Any]


class Out:
    """An output buffer, which the kernel fills and `Device.launch` returns.

    The buffer starts as poison, so that an element that the kernel never writes is detected. Every byte of the poison
    is `0xFE`, which is a huge number or NaN in each floating-point type.

    Parameters
    ----------
    shape : int or sequence of int
        The shape of the returned array, which is in C order.
    dtype : dtype
        The type of its elements. The types of `ml_dtypes`, such as `bfloat16`, are accepted.

    Notes
    -----
    If the same `Out` is passed twice, the kernel receives two buffers. Use `Pointer` to pass one buffer twice.

    Examples
    --------
    >>> Out((4, 32), np.float32).shape
    (4, 32)
    """

    def __init__(self, shape: int | Sequence[int], dtype: DTypeLike) -> None:
        extents = shape if isinstance(shape, Sequence) else (shape,)
        self.shape = tuple(operator.index(extent) for extent in extents)
        self.dtype = np.dtype(dtype)
        if any(extent < 0 for extent in self.shape):
            raise ValueError(f"the shape of an Out cannot have a negative extent, but it is {self.shape}")


class InOut:
    """A buffer that the kernel can read and write, and that `Device.launch` returns.

    Parameters
    ----------
    array : array
        The initial contents: a NumPy array, or any array that supports DLPack. The kernel works on a copy, so `array`
        is never changed.

    Examples
    --------
    >>> counter = InOut(np.zeros(1, np.uint32))
    """

    def __init__(self, array: Array | dlpack.DLPackArray) -> None:
        if not dlpack.is_array(array):
            raise TypeError(f"InOut requires an array, not {type(array).__name__}")
        self.array = dlpack.as_numpy(array, "the argument of InOut")
        self.shape = self.array.shape
        self.dtype = self.array.dtype


Storage = Array | dlpack.DLPackArray | Out | InOut


class Pointer:
    """A pointer to an element of a buffer.

    All pointers to the same object point into the same buffer. If the object itself is also an argument, it shares
    that buffer. `Device.launch` returns the buffer only once.

    Parameters
    ----------
    buffer : array, Out or InOut
        The buffer to point into.
    offset : int, default 0
        The index of the element, counted in C order. It can be anything from 0 to the number of elements.

    Examples
    --------
    Pass the two halves of one output as two arguments:

    >>> out = Out(64, np.float32)
    >>> low, high = Pointer(out), Pointer(out, 32)
    """

    def __init__(self, buffer: Storage, offset: int = 0) -> None:
        if not is_storage(buffer):
            raise TypeError(f"Pointer requires an array, Out or InOut, not {type(buffer).__name__}")
        self.buffer = buffer
        self.offset = operator.index(offset)


class Struct:
    """A struct that is passed by value, with its fields laid out as in C.

    Parameters
    ----------
    *fields : array, NumPy scalar, Out, InOut, Pointer, Struct or None
        The fields, in order. An array, `Out` or `InOut` becomes a pointer, so write a C array as a nested `Struct`.
        `Struct()` is an empty struct, such as a functor.
    align : int, default 1
        The minimum alignment in bytes, as in `alignas`. It must be a power of two. For example, `float4` needs 16.

    Notes
    -----
    A complex number is aligned to its full size, as `cuComplex` is. A launch checks the size of the struct against the
    kernel's parameter, but it cannot check the fields.

    Examples
    --------
    For `struct View { const float* data; int64_t shape[2]; }`:

    >>> view = Struct(np.zeros((4, 16), np.float32), Struct(np.int64(4), np.int64(16)))
    """

    def __init__(self, *fields: "Argument", align: int = 1) -> None:
        if (align := operator.index(align)) < 1 or align & (align - 1):
            raise ValueError(f"align must be a power of two, not {align}")
        self.fields = fields
        self.offsets: list[int] = []
        self.alignment, end = align, 0
        for position, field in enumerate(fields, 1):
            check_argument(f"field {position} of the Struct", field)
            size, alignment = _size_and_alignment(field)
            self.offsets.append(end + -end % alignment)
            self.alignment, end = max(self.alignment, alignment), self.offsets[-1] + size
        self.size: int = end + -end % self.alignment or self.alignment  # in C++, no struct is empty


Argument = Storage | np.generic | Pointer | Struct | TensorMap | None


def is_storage(argument: object) -> bool:
    """Whether it stands for a buffer."""
    return isinstance(argument, Out | InOut) or dlpack.is_array(argument)


def check_argument(name: str, argument: object) -> None:
    """Refuse what has no single meaning as device memory."""
    if isinstance(argument, np.ndarray | np.generic | Out | InOut):
        if argument.dtype.hasobject or argument.dtype.kind in "SU" or not argument.dtype.isnative:
            raise TypeError(f"{name} has the dtype {argument.dtype}, which a device cannot read")
    elif isinstance(argument, Pointer):
        check_argument(name, argument.buffer)
    elif isinstance(argument, int | float | complex):
        sort = "bool_" if isinstance(argument, bool) else "int32" if isinstance(argument, int) else "float32"
        raise TypeError(
            f"{name} is a bare Python {type(argument).__name__}, whose width is unknown; "
            f"pass a NumPy scalar such as np.{sort}(...)"
        )
    elif not (argument is None or isinstance(argument, Struct | TensorMap) or dlpack.is_array(argument)):
        choices = "an array, a NumPy scalar, Out, InOut, Pointer, Struct or None"
        raise TypeError(f"{name} is a {type(argument).__name__}; pass {choices}")


def _size_and_alignment(field: Argument) -> tuple[int, int]:
    if isinstance(field, Struct):
        return field.size, field.alignment
    if isinstance(field, np.generic):
        return field.itemsize, _alignment(field.dtype)
    return POINTER_BYTES, POINTER_BYTES


def _alignment(dtype: np.dtype[Any]) -> int:
    """On a GPU a complex number is aligned to its whole size. A record is packed unless C would lay it out so."""
    if not dtype.fields:
        return dtype.itemsize if dtype.kind == "c" else dtype.alignment
    members = [(_alignment(member.base), offset) for member, offset, *_ in dtype.fields.values()]
    widest = max(alignment for alignment, _ in members)
    return 1 if dtype.itemsize % widest or any(offset % alignment for alignment, offset in members) else widest
