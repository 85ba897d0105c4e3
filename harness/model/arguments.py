"""The arguments of a launch that are not plain inputs."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lanewise.model.interface import TensorMap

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

    def __init__(self, array: Array) -> None:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"InOut takes a NumPy array, not {type(array).__name__}")
        self.array = array
        self.shape = array.shape
        self.dtype = array.dtype


Argument = Array | np.generic | Out | InOut | TensorMap


def check_argument(position: int, argument: object) -> None:
    """Refuse what has no single meaning as device memory. `position` counts from 1."""
    if isinstance(argument, TensorMap):
        return
    if not isinstance(argument, np.ndarray | np.generic | Out | InOut):
        if isinstance(argument, int | float | complex):
            raise TypeError(
                f"argument {position} is a bare Python {type(argument).__name__}, whose width would be a guess; "
                f"pass a NumPy scalar such as np.{'int32' if isinstance(argument, int) else 'float32'}(...)"
            )
        raise TypeError(
            f"argument {position} is a {type(argument).__name__}; pass an array, a NumPy scalar, Out or InOut"
        )
    if argument.dtype.hasobject or argument.dtype.kind in "SU" or not argument.dtype.isnative:
        raise TypeError(f"argument {position} has the dtype {argument.dtype}, which a device cannot read")
