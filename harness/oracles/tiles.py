"""Tile operations on a logical matrix. A tile's corner may lie anywhere, inside the matrix or not."""

import numpy as np

from lanewise.model.arguments import Array

Pair = tuple[int, int]


def _overlap(bounds: Pair, corner: Pair, shape: Pair) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """What a matrix and a tile have in common, as slices of the one and of the other."""
    spans = [
        (max(start, 0), max(0, min(start + extent, end)))
        for end, start, extent in zip(bounds, corner, shape, strict=True)
    ]
    spans = [(first, max(first, last)) for first, last in spans]
    in_tile = (slice(first - start, last - start) for (first, last), start in zip(spans, corner, strict=True))
    return tuple(slice(*span) for span in spans), tuple(in_tile)


def load(matrix: Array, corner: Pair, shape: Pair) -> Array:
    """Elements outside the matrix read as 0."""
    in_matrix, in_tile = _overlap(matrix.shape, corner, shape)
    tile = np.zeros(shape, matrix.dtype)
    tile[in_tile] = matrix[in_matrix]
    return tile


def store(matrix: Array, corner: Pair, tile: Array) -> Array:
    """Elements outside the matrix are not written."""
    in_matrix, in_tile = _overlap(matrix.shape, corner, tile.shape)
    after = matrix.copy()
    after[in_matrix] = tile[in_tile]
    return after


def construct(bounds: Pair, corner: Pair, shape: Pair, value: np.generic) -> Array:
    """The value inside the bounds, and 0 outside."""
    return load(np.full(bounds, value), corner, shape)


def as_stored(matrix: Array, order: str) -> Array:
    """The array that memory holds. Packed (VNNI) keeps 4 bytes of a column's neighbouring rows together."""
    if order == "packed":
        together = 4 // matrix.itemsize
        rows, columns = matrix.shape
        return matrix.reshape(-1, together, columns).swapaxes(1, 2).reshape(rows // together, columns * together)
    return matrix if order == "row" else matrix.T


def swizzled(box: Array, swizzle: int) -> Array:
    """Within each 128 bytes, the pieces of 16 change places by the number of that run. Doing so twice undoes it."""
    pieces = np.ascontiguousarray(box).view(np.uint8).reshape(-1, 8, 16)
    run, piece = np.indices(pieces.shape[:2])
    return np.asarray(pieces[run, piece ^ run % max(1, swizzle // 16)]).reshape(len(box), -1).view(box.dtype)
