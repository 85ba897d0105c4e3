"""Which lane holds which element of a 2D block, by "Mapping Block Data to Invocations" in SPV_INTEL_2d_block_io.

The sides of a block are powers of two here, so the specification's padding of them never applies.
"""

import numpy as np

from lanewise.model.arguments import Array


def transformed(block: Array) -> Array:
    """The VNNI transform: neighbouring rows of a column make a word, with the first row in the lowest bits."""
    together = 4 // block.itemsize
    shifted = [block[n::together].astype(np.uint32) << 8 * block.itemsize * n for n in range(together)]
    words: Array = np.bitwise_or.reduce(shifted)
    return words


def dealt(block: Array, lanes: int) -> Array:
    """Each lane's elements, as (lane, element). Lanes that a single narrow row does not reach get zeros."""
    rows, columns = block.shape
    if columns >= lanes:  # a lane has a run of neighbours from each row
        return np.stack([part.ravel() for part in np.hsplit(block, lanes)])
    at_once = lanes // columns  # rows, each of which goes to the next set of lanes
    whole = np.pad(block, ((0, -rows % at_once), (0, 0)))
    return np.concatenate([whole[first::at_once].T for first in range(at_once)])


def fragments(tile: Array, blocks: int, lanes: int, op: str) -> Array:
    """Each lane's elements of a tile that is `blocks` wide, block after block. `op` may transform or transpose each."""
    each = np.hsplit(tile, blocks)
    if op == "read_transform":
        each = [transformed(block) for block in each]
    return np.hstack([dealt(block.T if op == "read_transpose" else block, lanes) for block in each])
