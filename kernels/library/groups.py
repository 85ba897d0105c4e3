"""Kernels over CUDA's cooperative groups."""

from typing import Any

from lanewise.kernels.library.base import LibraryKernel
from lanewise.kernels.types import Type
from lanewise.model.capabilities import Needs

THREADS = 256
ROUNDS = 3  # of an exchange between groups
_VOLTA, _AMPERE = Needs(min_arch="sm_70"), Needs(min_arch="sm_80")


def _groups(template: str, needs: Needs = _VOLTA, **parameters: Any) -> LibraryKernel:
    return LibraryKernel(f"groups/{template}", "cccl", needs, cost=2, threads=THREADS, **parameters)


def tile_shuffle(op: str, type: Type, size: int) -> LibraryKernel:
    """Each thread has an operand of its own."""
    return _groups("tile_shuffle", op=op, type=type, size=size)


def tile_vote(size: int) -> LibraryKernel:
    """A ballot, any, all and match_any."""
    return _groups("tile_vote", size=size)


def tile_combine(op: str, type: Type, size: int) -> LibraryKernel:
    """A reduction and an inclusive scan. Before sm_80, a tile of several warps would need memory from its caller."""
    return _groups("combine", _AMPERE if size > 32 else _VOLTA, op=op, type=type, partition="tiled", size=size)


def partition_combine(op: str, type: Type, partition: str) -> LibraryKernel:
    """The same in the `labeled` or `binary` partitions of each warp."""
    return _groups("combine", op=op, type=type, partition=partition, size=32)


def memcpy_async(type: Type, alignment: int) -> LibraryKernel:
    """A group copies some elements to shared memory, and promises that `alignment` in bytes if it is not 0."""
    return _groups("memcpy_async", type=type, alignment=alignment)


def exchange(scope: str) -> LibraryKernel:
    """Each group of a `grid` or a `cluster` adds thrice its own values to those of the next, `ROUNDS` times."""
    features = frozenset(["cluster" if scope == "cluster" else "cooperative"])
    return _groups(f"{scope}_exchange", Needs(min_arch="sm_70", features=features), rounds=ROUNDS)
