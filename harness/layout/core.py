"""Layouts and swizzles: functions from coordinates to offsets, in NumPy and as a kernel's text."""

import itertools
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, final

import numpy as np

from lanewise.layout.tuples import Nested, compact_strides, congruent, flatten, product
from lanewise.model.arguments import Array


@final
@dataclass(frozen=True, init=False)
class Layout:
    """A shape and a stride. The offset of a coordinate is its dot product with the stride.

    Each top-level entry of the shape is a *mode*. `len(layout)` is the number of modes, and `layout[i]` is mode `i` as
    a layout. A layout prints as `shape:stride`.

    Parameters
    ----------
    shape : int or nested tuple of int
        The extents, which must be positive.
    stride : int or nested tuple of int, optional
        The strides, nested in the same way as `shape`. They cannot be negative. By default, the layout is compact and
        the first coordinate varies fastest. For a matrix, this is column-major order.

    Examples
    --------
    >>> print(Layout((4, 8)))
    (4,8):(1,4)
    >>> print(Layout((4, (2, 4)), (8, (4, 1)))[1])
    (2,4):(4,1)
    """

    shape: Nested
    stride: Nested

    def __init__(self, shape: Nested, stride: "Nested | None" = None) -> None:
        shape = _integers(shape)
        stride = compact_strides(shape) if stride is None else _integers(stride)
        if not congruent(shape, stride):
            raise ValueError(f"the shape {shape} and the stride {stride} must be nested in the same way")
        if any(extent < 1 for extent in flatten(shape)) or any(step < 0 for step in flatten(stride)):
            raise ValueError(
                f"{shape}:{stride} is not a layout: extents must be positive, and strides cannot be negative"
            )
        object.__setattr__(self, "shape", shape)
        object.__setattr__(self, "stride", stride)

    def __str__(self) -> str:
        return f"{self.shape}:{self.stride}".replace(" ", "")

    def __len__(self) -> int:
        """The number of modes."""
        return len(self.shape) if isinstance(self.shape, tuple) else 1

    def __getitem__(self, mode: int) -> "Layout":
        if isinstance(self.shape, tuple) and isinstance(self.stride, tuple):
            return Layout(self.shape[mode], self.stride[mode])
        return (self,)[mode]

    def __iter__(self) -> Iterator["Layout"]:
        return (self[mode] for mode in range(len(self)))

    @property
    def size(self) -> int:
        """The number of coordinates."""
        return product(self.shape)

    @property
    def cosize(self) -> int:
        """The largest offset plus one."""
        return 1 + sum((extent - 1) * step for extent, step in self._leaves())

    def __call__(self, *coordinates: Any) -> Any:
        """Return the offset of a coordinate.

        Parameters
        ----------
        *coordinates : int, array of int or tuple
            One coordinate for each mode, or a single index for the whole layout. Wherever the shape has a tuple, one
            integer can replace the coordinates in it, and the first of them varies fastest. Arrays are broadcast.

        Returns
        -------
        int or ndarray
            The offset, or an array of offsets.

        Raises
        ------
        IndexError
            If a coordinate is out of range, or the number of coordinates is wrong.

        Examples
        --------
        A single index goes down the columns of a matrix:

        >>> Layout((2, 3), (3, 1))(np.arange(6))
        array([0, 3, 1, 4, 2, 5])
        """
        if len(coordinates) == 1 and isinstance(coordinates[0], tuple):
            (nested,) = coordinates
            return sum(mode(each) for mode, each in zip(self._modes_for(nested), nested, strict=True))
        if len(coordinates) != 1:
            return sum(mode(each) for mode, each in zip(self._modes_for(coordinates), coordinates, strict=True))
        index = np.asarray(coordinates[0])
        if index.dtype.kind not in "iu" or (index < 0).any() or (index >= self.size).any():
            raise IndexError(f"a coordinate of {self} must be an integer from 0 to {self.size - 1}")
        rest, offset = index.astype(np.int64), np.zeros(index.shape, np.int64)
        for extent, step in self._leaves():
            rest, within = np.divmod(rest, extent)
            offset += within * step
        return offset if offset.ndim else int(offset)

    def offsets(self) -> Array:
        """Return every offset, in an array with one axis for each mode.

        Examples
        --------
        >>> Layout((2, 3)).offsets()
        array([[0, 2, 4],
               [1, 3, 5]])
        """
        return np.asarray(self(*np.ix_(*(np.arange(mode.size) for mode in self))))

    def expression(self, *coordinates: str | int) -> str:
        """Return the offset as a C expression, which is valid in CUDA, HIP and OpenCL C.

        The expression has parentheses where it needs them, so it can be used beside any operator.

        Parameters
        ----------
        *coordinates : str or int
            A C expression for each mode, or a single one for the whole layout. Their values must be in range.

        Examples
        --------
        >>> Layout((4, 8), (8, 1)).expression("i")
        '(i % 4 * 8 + i / 4)'
        """
        modes = [self] if len(coordinates) == 1 else self._modes_for(coordinates)
        terms = [
            term for mode, each in zip(modes, coordinates, strict=True) for term in mode._terms(operand(str(each)))
        ]
        return f"({' + '.join(terms)})" if len(terms) > 1 else operand(terms[0]) if terms else "0"

    def _terms(self, index: str) -> Iterator[str]:
        below = 1
        for extent, step in merged(self._leaves()):
            if step:
                divided = f"{index} / {below}" if below > 1 else index
                wrapped = f"{divided} % {extent}" if below * extent < self.size else divided
                yield f"{wrapped} * {step}" if step > 1 else wrapped
            below *= extent

    def _leaves(self) -> list[tuple[int, int]]:
        return list(zip(flatten(self.shape), flatten(self.stride), strict=True))

    def _modes_for(self, coordinates: tuple[object, ...]) -> list["Layout"]:
        if len(coordinates) != len(self):
            raise IndexError(f"{self} requires {len(self)} coordinates or a single index, but got {len(coordinates)}")
        return list(self)


@dataclass(frozen=True)
class Swizzle:
    """A permutation of offsets that XORs some bits with higher bits, to avoid bank conflicts in shared memory.

    Parameters
    ----------
    bits : int
        The number of bits that change.
    base : int
        The position of the lowest bit that changes.
    shift : int
        The distance from the bits that change to the higher bits that they are XORed with. It must be at least `bits`.

    Examples
    --------
    >>> Swizzle(2, 0, 2)(np.arange(8))
    array([0, 1, 2, 3, 5, 4, 7, 6])
    """

    bits: int
    base: int
    shift: int

    def __post_init__(self) -> None:
        if min(self.bits, self.base) < 0 or self.shift < self.bits:
            raise ValueError(f"{self} needs bits and base of at least 0, and a shift of at least its bits")

    def __str__(self) -> str:
        return f"Swizzle<{self.bits},{self.base},{self.shift}>"

    def __call__(self, offset: Any) -> Any:
        """Return the swizzled offset.

        Parameters
        ----------
        offset : int or array of int
            The offset, or an array of offsets.
        """
        return offset ^ (offset >> self.shift & self._changed)

    def expression(self, offset: str) -> str:
        """Return the swizzled offset as a C expression.

        Parameters
        ----------
        offset : str
            A C expression for the offset. It is evaluated twice.
        """
        return (
            f"({operand(offset)} ^ ({operand(offset)} >> {self.shift} & {self._changed}))"
            if self.bits
            else operand(offset)
        )

    @property
    def _changed(self) -> int:
        return ((1 << self.bits) - 1) << self.base


@final
@dataclass(frozen=True)
class SwizzledLayout:
    """A layout whose offsets pass through a swizzle. `composition(swizzle, layout)` returns one.

    Parameters
    ----------
    swizzle : Swizzle
        The swizzle, which is applied second.
    layout : Layout
        The layout, which is applied first.

    Examples
    --------
    >>> crosswise = composition(Swizzle(3, 3, 3), Layout((128, 64), (64, 1)))
    >>> crosswise(1, 0), crosswise.expression("r", "c")
    (72, '((r * 64 + c) ^ ((r * 64 + c) >> 3 & 56))')
    """

    swizzle: Swizzle
    layout: Layout

    def __str__(self) -> str:
        return f"{self.swizzle} o {self.layout}"

    @property
    def shape(self) -> Nested:
        """The shape of the layout."""
        return self.layout.shape

    @property
    def size(self) -> int:
        """The number of coordinates."""
        return self.layout.size

    @property
    def cosize(self) -> int:
        """The largest swizzled offset plus one."""
        return int(self.offsets().max()) + 1

    def __call__(self, *coordinates: Any) -> Any:
        """Return the swizzled offset of a coordinate.

        Parameters
        ----------
        *coordinates : int, array of int or tuple
            As for a call of `Layout`.
        """
        return self.swizzle(self.layout(*coordinates))

    def offsets(self) -> Array:
        """Return every swizzled offset, in an array with one axis for each mode."""
        return np.asarray(self.swizzle(self.layout.offsets()))

    def expression(self, *coordinates: str | int) -> str:
        """Return the swizzled offset as a C expression.

        Parameters
        ----------
        *coordinates : str or int
            As for `Layout.expression`.
        """
        return self.swizzle.expression(self.layout.expression(*coordinates))


def merged(leaves: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The fewest (extent, stride) pairs that give the same offsets in the same order."""
    fewest: list[tuple[int, int]] = []
    for extent, step in leaves:
        if fewest and fewest[-1][0] * fewest[-1][1] == step:
            fewest[-1] = (fewest[-1][0] * extent, fewest[-1][1])
        elif extent > 1:
            fewest.append((extent, step))
    return fewest


def operand(expression: str) -> str:
    """`expression`, safe to put beside any operator."""
    depths = itertools.accumulate({"(": 1, ")": -1}.get(character, 0) for character in expression[:-1])
    enclosed = expression.startswith("(") and 0 not in depths
    return expression if enclosed or re.fullmatch(r"\w+", expression) else f"({expression})"


def _integers(nested: Any) -> Nested:
    return tuple(map(_integers, nested)) if isinstance(nested, tuple | list) else operator.index(nested)
