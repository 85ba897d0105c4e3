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
    """A buffer that the kernel fills. It starts as poison, and `launch` returns it."""

    def __init__(self, shape: int | Sequence[int], dtype: DTypeLike) -> None:
        extents = shape if isinstance(shape, Sequence) else (shape,)
        self.shape = tuple(operator.index(extent) for extent in extents)
        self.dtype = np.dtype(dtype)
        if any(extent < 0 for extent in self.shape):
            raise ValueError(f"Out cannot have the shape {self.shape}")


class InOut:
    """A buffer that starts as a copy of `array`. `launch` returns its final contents."""

    def __init__(self, array: Array | dlpack.DLPackArray) -> None:
        if not dlpack.is_array(array):
            raise TypeError(f"InOut takes an array, not {type(array).__name__}")
        self.array = dlpack.as_numpy(array, "what InOut was given")
        self.shape = self.array.shape
        self.dtype = self.array.dtype


Storage = Array | dlpack.DLPackArray | Out | InOut


class Pointer:
    """`buffer + offset`, in elements. Pointers to one array, `Out` or `InOut` all lead into one buffer."""

    def __init__(self, buffer: Storage, offset: int = 0) -> None:
        if not is_storage(buffer):
            raise TypeError(f"Pointer takes an array, Out or InOut, not {type(buffer).__name__}")
        self.buffer = buffer
        self.offset = operator.index(offset)


class Struct:
    """A struct that is passed by value, and laid out as C would. Arrays and outputs in it become pointers.

    `align` is as in `alignas`. A C array is a nested struct: `Struct(*np.int64([4, 8, 1]))`.
    """

    def __init__(self, *fields: "Argument", align: int = 1) -> None:
        if (align := operator.index(align)) < 1 or align & (align - 1):
            raise ValueError(f"align takes a power of two, not {align}")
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
            f"{name} is a bare Python {type(argument).__name__}, whose width would be a guess; "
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
