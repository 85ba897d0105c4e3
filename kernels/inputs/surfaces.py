"""Matrices for 2D block IO, which keep to the restrictions of cl_intel_subgroup_2d_block_io, and corners in them."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from lanewise.model.arguments import Array
from lanewise.oracles.tiles import Pair

# The tile lies within the matrix; crosses or passes its bottom or right edge; does so at its top or left edge; or has
# a matrix of the least width, and of fewer rows than its own if that can be.
PLACES = ("inside", "edges", "negative", "small")
_LEAST_WIDTH, _WIDTH_UNIT, _PITCH_UNIT = 64, 4, 16  # bytes; a corner's column has the unit of the width
_MARGIN = 4  # rows above and below a matrix. Any four rows make a multiple of the 64 bytes to which it is aligned


@dataclass(frozen=True)
class Surfaces:
    """A matrix and a tile's corner for each sub-group. All the matrices have the same bounds and pitch."""

    memory: Array  # (sub-group, row, column), with margins. No byte is 0, which is what a read out of bounds gives
    bounds: Pair
    corners: list[Pair]

    @classmethod
    def of(cls, rng: np.random.Generator, place: str, tile: Pair, itemsize: int) -> "Surfaces":
        """With an even number of corners."""
        unit = _WIDTH_UNIT // itemsize
        if place == "small":
            bounds = int(rng.integers(1, max(2, tile[0]))), _LEAST_WIDTH // itemsize
        else:
            bounds = tile[0] + int(rng.integers(2, 12)), _LEAST_WIDTH // itemsize + unit * int(rng.integers(2, 12))
        down, across = _starts(rng, bounds[0], tile[0], 1), _starts(rng, bounds[1], tile[1], unit)
        kinds = {
            "inside": [("within", "within")],
            "edges": [("within", "beyond"), ("beyond", "within"), ("beyond", "beyond")],
            "negative": [("before", "within"), ("within", "before"), ("before", "before"), ("before", "beyond")],
            "small": [("first", "first"), ("first", "beyond")],
        }[place]
        corners = [corner for rows, columns in kinds for corner in product(down[rows], across[columns])]
        corners += corners[: len(corners) % 2]
        width = bounds[1] * itemsize
        pitch = width + -width % _PITCH_UNIT + _PITCH_UNIT * (0 if place == "small" else int(rng.integers(1, 4)))
        rows = bounds[0] + -bounds[0] % _MARGIN + 2 * _MARGIN
        return cls(rng.integers(1, 256, (len(corners), rows, pitch), np.uint8).view(f"u{itemsize}"), bounds, corners)

    def matrices(self, memory: Array) -> Array:
        """A view of the matrices in `memory`, or in a copy of it."""
        return memory[:, _MARGIN : _MARGIN + self.bounds[0], : self.bounds[1]]

    @property
    def operands(self) -> list[Array | np.generic]:
        """Each matrix's offset in bytes and its (x, y); then the width in bytes, the height and the pitch."""
        slab, pitch, itemsize = self.memory.strides
        offsets = np.arange(len(self.corners), dtype=np.int32) * slab + _MARGIN * pitch
        coordinates = np.array([(column, row) for row, column in self.corners], np.int32)
        return [offsets, coordinates, *map(np.int32, (self.bounds[1] * itemsize, self.bounds[0], pitch))]


def _starts(rng: np.random.Generator, bound: int, extent: int, unit: int) -> dict[str, list[int]]:
    """Where a tile of this extent may start, along one axis."""
    part = unit * int(rng.integers(1, max(2, extent // unit)))
    return {
        "first": [0],
        "within": [0, unit, bound - extent],
        "beyond": [bound - extent + unit, bound - part, bound - unit, bound, unit << 12],
        "before": [-unit, -part, -extent],
    }
