"""What a reduction leaves in memory, element by element, as `red` and `cp.reduce.async.bulk` define it."""

from collections.abc import Callable

import numpy as np

from lanewise.model.arguments import Array

_OPERATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
    "exch": lambda old, new: new,
}


def reduced(op: str, old: Array, operand: Array) -> Array:
    """Integers wrap, and floating-point sums round to nearest even."""
    with np.errstate(over="ignore"):
        return np.asarray(_OPERATIONS[op](old, operand)).astype(old.dtype)
