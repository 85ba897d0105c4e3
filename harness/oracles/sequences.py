"""Reductions, scans and sorts of whole sequences, along the last axis. Floating-point sums must be exact."""

import numpy as np

from lanewise.model.arguments import Array

_UFUNCS: dict[str, np.ufunc] = {"add": np.add, "min": np.minimum, "max": np.maximum, "xor": np.bitwise_xor}


def scan(op: str, values: Array) -> Array:
    """The inclusive scan under add, min, max, xor or `compose`."""
    if op != "compose":
        return np.asarray(_UFUNCS[op].accumulate(values, axis=-1, dtype=values.dtype))
    prefixes = values.copy()
    for index in range(1, values.shape[-1]):
        prefixes[..., index] = compose(prefixes[..., index - 1], values[..., index])
    return prefixes


def exclusive_scan(op: str, values: Array, initial: np.generic) -> Array:
    """Each element's predecessors, after `initial`."""
    return scan(op, np.insert(values[..., :-1], 0, initial, axis=-1))


def reduce(op: str, values: Array) -> Array:
    """All elements, from first to last."""
    return scan(op, values)[..., -1]


def compose(first: Array, second: Array) -> Array:
    """An operator that is associative but not commutative, so that its results show the order of the terms.

    A uint32 is the map x -> m x + c, modulo 2^16, with m in its upper half. The result applies `first` first.
    """
    factor, half = second >> np.uint32(16), np.uint32(0xFFFF_0000)
    return np.asarray((first & half) * factor | (first * factor + second) & ~half)


def stable_order(keys: Array, *, descending: bool = False) -> Array:
    """The indices that sort `keys`. Equal keys keep their order, whichever the direction."""
    ranks = np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
    return np.argsort(-ranks if descending else ranks, axis=-1, kind="stable")
