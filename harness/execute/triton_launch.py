"""Fits a launch to a Triton kernel, whose compiler decides its threads, its shared memory and its last parameters."""

from dataclasses import replace

import numpy as np

from lanewise.model.binding import Address, Bound, Value
from lanewise.model.errors import Failure, Kind
from lanewise.model.grid import Grid
from lanewise.model.kernel import Kernel
from lanewise.model.triton import ALIGNMENT, NONE, TYPES, LaunchNote
from lanewise.support.signature import wrong_count


def signature_of(arguments: Bound) -> list[str]:
    """With the alignments that Triton's own launcher would tell it of. Raises TypeError."""
    types = [_type_of(position, value) for position, value in enumerate(arguments.values, 1)]
    return [spelt + f":{ALIGNMENT}" * _is_aligned(value) for spelt, value in zip(types, arguments.values, strict=True)]


def fitted(kernel: Kernel, note: LaunchNote, grid: Grid, arguments: Bound, *, has_threads: bool) -> tuple[Grid, Bound]:
    """Raises Failure if what the test gave is not what the kernel was compiled for."""
    entry = kernel.name
    only_triton = len(kernel._dialects) == 1  # or else the launch's sizes are for the kernel's other sources
    if len(arguments.values) != len(note.parameters):
        raise wrong_count(entry, len(note.parameters), len(arguments.values))
    passed = []
    for position, ((name, declared), value) in enumerate(zip(note.parameters, arguments.values, strict=True), 1):
        spelt, _, aligned = declared.partition(":")
        given, null = _type_of(position, value), value is None and spelt.startswith("*")
        if not null and (given != spelt or (aligned and not _is_aligned(value))):
            got = "None" if value is None else given + f" that is not a multiple of {ALIGNMENT}" * (given == spelt)
            raise Failure(Kind.LAUNCH, f"argument {position} of {entry} is `{name}: {declared}`, but got {got}")
        passed += [value] * (spelt != NONE)
    if only_triton and has_threads and grid.threads != (note.threads, 1, 1):
        raise Failure(Kind.LAUNCH, f"{entry} was compiled for {note.threads} threads; leave threads= out")
    if only_triton and (grid.cluster or grid.shared_bytes):
        raise Failure(Kind.LAUNCH, f"Triton decides the clusters and the shared memory of {entry}; leave them out")
    x, y, z = grid.groups
    grid = replace(
        grid,
        groups=(x * note.cluster, y, z),  # a program is a cluster of num_ctas groups
        threads=(note.threads, 1, 1),
        shared_bytes=note.shared_bytes,
        cluster=(note.cluster, 1, 1) if note.cluster > 1 else None,
        cooperative=grid.cooperative or note.cooperative,
    )
    return grid, replace(arguments, values=(*passed, *[None] * note.hidden))


def _type_of(position: int, value: Value) -> str:
    if value is None:
        return NONE
    if not (isinstance(value, np.generic | Address) and value.dtype.name in TYPES):
        raise TypeError(f"argument {position} has no type in Triton; pass an array or a scalar of {', '.join(TYPES)}")
    return "*" * isinstance(value, Address) + TYPES[value.dtype.name]


def _is_aligned(value: Value) -> bool:
    if isinstance(value, Address):
        return value.offset * value.dtype.itemsize % ALIGNMENT == 0
    return isinstance(value, np.integer) and int(value) % ALIGNMENT == 0
