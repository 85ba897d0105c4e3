"""Works through a large array a block at a time, so that no temporary is as large as the array."""

import math
from collections.abc import Iterator
from types import EllipsisType

Block = tuple[int | slice | EllipsisType, ...]  # an index

_ELEMENTS = 1 << 16


def blocks(shape: tuple[int, ...]) -> Iterator[Block]:
    """In C order. Each gives a view, however the array is strided or broadcast."""
    if math.prod(shape) <= _ELEMENTS:
        yield (...,)
    elif rows := _ELEMENTS // math.prod(shape[1:]):
        yield from ((slice(start, start + rows),) for start in range(0, shape[0], rows))
    else:
        yield from ((row, *rest) for row in range(shape[0]) for rest in blocks(shape[1:]))
