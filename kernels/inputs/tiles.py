"""Where a tile lies in a matrix, and the memory that holds that matrix."""

from dataclasses import dataclass

import numpy as np

from lanewise.model.arguments import Array
from lanewise.oracles.tiles import Pair, as_stored

# For rows and for columns: the tile is at the start, inside, ends at the end, lies across it, begins at it, lies
# far past it, covers the whole extent, or begins before the start.
PLACES = {
    "origin": ("start", "start"),
    "inside": ("inside", "inside"),
    "flush": ("end", "end"),
    "bottom": ("across", "inside"),
    "right": ("inside", "across"),
    "corner": ("across", "across"),
    "below": ("past", "inside"),
    "beside": ("inside", "past"),
    "far": ("far", "far"),
    "covering": ("covers", "covers"),
}
WITHIN = ("origin", "inside", "flush")
# SPV_INTEL_joint_matrix leaves negative offsets unspecified. The tensor copy engine defines them, for loads.
NEGATIVE = {"top": ("before", "inside"), "left": ("inside", "before"), "top_left": ("before", "before")}


@dataclass(frozen=True)
class View:
    """A logical matrix with a tile's corner in it, and how they are stored."""

    bounds: Pair
    corner: Pair
    order: str
    together: int  # rows in a packed word
    stride: int

    @classmethod
    def of(
        cls, rng: np.random.Generator, place: str, shape: Pair, order: str, itemsize: int, *, alignment: int = 1
    ) -> "View":
        """The stride is wider than the matrix. It and the corner's column are multiples of `alignment` bytes."""
        together, unit = 4 // itemsize if order == "packed" else 1, max(1, alignment // itemsize)
        down, across = (PLACES | NEGATIVE)[place]
        rows, top = (together * each for each in _along(rng, down, shape[0] // together, 1))
        columns, left = _along(rng, across, shape[1], unit)
        length = rows if order == "col" else columns * together
        stride = length + int(rng.integers(1, 9)) * together
        return cls((rows, columns), (top, left), order, together, stride + -stride % unit)

    def stored(self, pair: Pair) -> Pair:
        """Bounds or a corner, in the array as it is stored."""
        row, column = pair
        return (column, row) if self.order == "col" else (row // self.together, column * self.together)

    @property
    def operands(self) -> list[np.generic]:
        """X, Y, height, width and stride, as SPV_INTEL_joint_matrix has them: X is the row, and all are in elements."""
        return [np.int32(each) for each in (*self.stored(self.corner), *self.stored(self.bounds), self.stride)]

    def memory(self, matrix: Array) -> Array:
        """It ends with the last element, so that the guard zone starts there. No byte between the lines is 0."""
        stored = as_stored(matrix, self.order)
        lines = np.full((len(stored), self.stride * matrix.itemsize), 0x5A, np.uint8).view(matrix.dtype)
        lines[:, : stored.shape[1]] = stored
        return lines.reshape(-1)[: lines.size - self.stride + stored.shape[1]]


def _along(rng: np.random.Generator, where: str, extent: int, unit: int) -> Pair:
    """The matrix's extent and the tile's start, along one axis."""
    # No extent is 1, which the tensor copy engine does not take.
    start, part = unit * int(rng.integers(2, 12)), int(rng.integers(2, extent))
    return {
        "start": (extent + part, 0),
        "inside": (start + extent + part, start),
        "end": (start + extent, start),
        "across": (start + part, start),
        "past": (start, start),
        "far": (part, unit << 12),
        "covers": (part, 0),
        "before": (extent + part, -unit * int(rng.integers(1, extent // unit))),
    }[where]
