"""Which elements of a sparse A are kept, and the metadata that says so."""

import math
from itertools import combinations, permutations

import numpy as np

from lanewise.kernels.atoms.record import Sparsity
from lanewise.model.arguments import Array


def patterns(sparsity: Sparsity) -> list[int]:
    """Every valid value of a chunk's metadata: two indices of 2 bits, each naming a quarter of the chunk."""
    if sparsity.chunk == 2:  # the two halves of one tf32
        return [0b0100, 0b1110]
    return [first | second << 2 for first, second in (combinations if sparsity.ordered else permutations)(range(4), 2)]


def draw_metadata(rng: np.random.Generator, sparsity: Sparsity, shape: tuple[int, ...]) -> Array:
    """Along the first axis each chunk goes through all the patterns, in an order of its own."""
    valid = np.array(patterns(sparsity), np.uint8)
    turns = np.tile(valid[:, None], (-(-shape[0] // len(valid)), math.prod(shape[1:])))
    return rng.permuted(turns, axis=0)[: shape[0]].reshape(shape)


def stored_columns(sparsity: Sparsity, metadata: Array) -> Array:
    """For each row of chunks, the column of A that each stored element stands for."""
    quarters = np.stack([metadata & 3, metadata >> 2], axis=-1).astype(np.intp)
    if sparsity.chunk == 2:
        within = quarters[..., :1] // 2
    else:
        width = sparsity.chunk // 4
        within = np.repeat(quarters * width, width, axis=-1) + np.tile(np.arange(width), 2)
    starts = sparsity.chunk * np.arange(metadata.shape[-1])
    return np.asarray(within + starts[:, None]).reshape(*metadata.shape[:-1], -1)
