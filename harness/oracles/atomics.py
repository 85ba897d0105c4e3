"""Atomic operations, as the PTX ISA defines `atom` and `red`, and whether what they returned fits any order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable

import numpy as np

from lanewise.model.arguments import Array
from lanewise.oracles import rounding
from lanewise.oracles.floats import FORMATS, flushed, is_float


def _add(old: Array, value: Array) -> Array:
    if not is_float(old):
        return np.asarray(old + value)
    return rounding.add(old.astype(np.float64), value.astype(np.float64), FORMATS[old.dtype.name], "rn")


def _swap_if_equal(old: Array, compared: Array, value: Array) -> Array:
    return np.where(old == compared, value, old)


_OPERATIONS: dict[str, Callable[..., Array]] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "add": _add,
    "min": np.minimum,
    "max": np.maximum,
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
    "exch": lambda old, value: value,
    "cas": _swap_if_equal,
}


def updated(op: str, old: Array, *operands: Array, flush: bool = False) -> Array:
    """What one operation leaves in memory. With `flush`, subnormal operands and results are zeros."""
    if flush:
        return flushed(updated(op, flushed(old), *map(flushed, operands)))
    with np.errstate(all="ignore"):
        return _OPERATIONS[op](old, *operands).astype(old.dtype)


def is_defined(op: str, old: Array, value: Array) -> Array:
    """The ISA does not say what an atomic min or max makes of a NaN, or of two zeros."""
    if op not in ("min", "max") or not is_float(old):
        return np.ones(old.shape, bool)
    with np.errstate(invalid="ignore"):
        return np.asarray(~np.isnan(old) & ~np.isnan(value) & ((old != 0) | (value != 0)))


def after_all(op: str, first: Array, *operands: Array) -> Array:
    """What is left when the operands along the first axis have been applied in turn."""
    for turn in zip(*operands, strict=True):
        first = updated(op, first, *turn)
    return first


def unexplained(op: str, first: Array, last: Array, returned: Array, *operands: Array) -> Array:
    """Which reads no order of the operations explains. `last` counts as one more read, after those along axis 0.

    Each operation leads from the value that it returned to the one that it left. They have an order exactly if
    those steps make one path from `first` to `last`: each value is read as often as it is written, and can be reached.
    """
    read = np.concatenate([returned, last[None]])
    written = np.concatenate([updated(op, returned, *operands), first[None]])
    columns = (each.view(f"V{each.itemsize}").reshape(len(read), -1).T.tolist() for each in (read, written))
    return np.array([_off_the_path(*cell) for cell in zip(*columns, strict=True)]).T.reshape(read.shape)


def _off_the_path(read: list[Hashable], written: list[Hashable]) -> list[bool]:
    steps = defaultdict(list)
    for old, new in zip(read[:-1], written[:-1], strict=True):
        steps[old].append(new)
    reached, pending = set(), [written[-1]]
    while pending:
        reached.add(value := pending.pop())
        pending += steps.pop(value, [])
    too_often = Counter(read) - Counter(written)
    return [value in too_often or value not in reached for value in read]
