"""Kernels over CUB's warp and block primitives. Each group, or each logical warp, works on one row of its input."""

from typing import Any

from lanewise.kernels.library.base import LibraryKernel
from lanewise.kernels.types import Type
from lanewise.model.capabilities import Needs


def _cub(template: str, **parameters: Any) -> LibraryKernel:
    return LibraryKernel(f"cub/{template}", "cccl", Needs(), cost=4, **parameters)


def warp_threads(lanes: int) -> int:
    """In a group of logical warps. One whose size is no power of two has a physical warp to itself."""
    return 64 if lanes.bit_count() == 1 else lanes


def warp_reduce(op: str, type: Type, lanes: int) -> LibraryKernel:
    """Of the first `valid` lanes of each logical warp, and of all."""
    return _cub("warp_reduce", op=op, type=type, lanes=lanes, threads=warp_threads(lanes))


def segmented_reduce(op: str, type: Type, lanes: int) -> LibraryKernel:
    """Of each run of lanes that begins with a head flag."""
    return _cub("segmented_reduce", op=op, type=type, lanes=lanes, threads=warp_threads(lanes))


def warp_scan(op: str, type: Type, lanes: int) -> LibraryKernel:
    """Inclusive, and exclusive after an initial value."""
    return _cub("warp_scan", op=op, type=type, lanes=lanes, threads=warp_threads(lanes))


def block_reduce(algorithm: str, op: str, type: Type, threads: int, items: int) -> LibraryKernel:
    """Of `items` consecutive elements in each thread."""
    return _cub("block_reduce", algorithm=algorithm, op=op, type=type, threads=threads, items=items)


def block_scan(algorithm: str, op: str, type: Type, threads: int, items: int) -> LibraryKernel:
    """Inclusive, and exclusive after an initial value."""
    return _cub("block_scan", algorithm=algorithm, op=op, type=type, threads=threads, items=items)


def block_sort(algorithm: str, type: Type, descending: bool, threads: int, items: int) -> LibraryKernel:
    """A radix or a merge sort of keys, each with its first place as its value."""
    return _cub("block_sort", algorithm=algorithm, type=type, descending=descending, threads=threads, items=items)


def block_move(op: str, algorithm: str, type: Type, threads: int, items: int) -> LibraryKernel:
    """A `load` or a `store` of a whole tile, or of only its first elements."""
    return _cub("block_move", op=op, algorithm=algorithm, type=type, threads=threads, items=items)


def block_histogram(algorithm: str, bins: int, threads: int, items: int) -> LibraryKernel:
    """Of bytes."""
    return _cub("block_histogram", algorithm=algorithm, bins=bins, threads=threads, items=items)
