"""Structured sparsity on logical matrices: each row of A keeps half of every chunk, and is zero elsewhere."""

import numpy as np

from lanewise.model.arguments import Array


def chunk_length(bits: int) -> int:
    """For elements of so many bits. The sparsity is 1:2 for tf32, 4:8 in pairs for 4 bits, and else 2:4."""
    return {32: 2, 4: 8}.get(bits, 4)


def kept_columns(a: Array, kept: Array | None = None) -> Array:
    """For each row, its K / 2 kept columns in ascending order.

    By default they are those that are not zero, and as many of a chunk's first zeros as make up its half.
    """
    chunk, k = chunk_length(8 * a.itemsize), a.shape[-1]
    if k % chunk:
        raise ValueError(f"a sparse A of {a.dtype} has chunks of {chunk}, so K = {k} must be a multiple of {chunk}")
    present = (a != 0).reshape(*a.shape[:-1], -1, chunk)
    if kept is None:
        if (present.sum(-1) > chunk // 2).any():
            raise ValueError(f"a sparse A of {a.dtype} can have at most {chunk // 2} nonzero elements in each {chunk}")
    else:
        try:
            marked = np.broadcast_to(kept, a.shape).reshape(present.shape)
        except ValueError:
            raise ValueError(f"kept has the shape {kept.shape}, which does not match A's {a.shape}") from None
        if (marked.sum(-1) != chunk // 2).any() or (present & ~marked).any():
            raise ValueError(f"kept must mark {chunk // 2} of each {chunk} elements, including every nonzero element")
        present = marked
    within = np.sort(np.argsort(~present, axis=-1, kind="stable")[..., : chunk // 2], axis=-1)
    return np.asarray(within + np.arange(0, k, chunk)[:, None]).reshape(*a.shape[:-1], k // 2)


def row_by_row(a: Array, b: Array, c: Array, columns: Array) -> tuple[Array, Array, Array]:
    """Dense products with M = 1: each row's kept elements, the rows of B that they meet, and its C.

    The operands have one axis of batches, and the results two.
    """
    met = b[np.arange(len(b))[:, None, None], columns]
    return np.take_along_axis(a, columns, axis=-1)[..., None, :], met, c[..., None, :]


def skips_non_finite(b: Array, kept: Array) -> Array:
    """The results for which an element that was not kept stands against an infinity or a NaN of B."""
    return np.asarray((~kept).astype(np.float32) @ ~np.isfinite(b.astype(np.float32)) > 0)
