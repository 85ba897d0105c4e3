"""The vector ALU's comparisons. Each has a v_cmpx form too, which writes EXEC."""

from collections.abc import Callable
from operator import eq, ge, gt, le, lt, ne
from typing import Any

import numpy as np

from lanewise.backends.simulator.tables.floats import is_signalling
from lanewise.backends.simulator.tables.rows import Table, rows
from lanewise.model.arguments import Array

ORDERS: dict[str, Callable[[Any, Any], Any]] = {"lt": lt, "eq": eq, "le": le, "gt": gt, "ge": ge}
_ORDERED = {**ORDERS, "lg": lambda a, b: (a < b) | (a > b)}
_CONSTANT = {"f": lambda a, b: np.zeros(a.shape, bool), "t": lambda a, b: np.ones(a.shape, bool)}
_OF_INTEGERS = {**ORDERS, "ne": ne, **_CONSTANT}
_OF_FLOATS = {
    **_ORDERED,
    **{f"n{name}": lambda a, b, holds=holds: ~holds(a, b) for name, holds in _ORDERED.items()},
    "o": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "u": lambda a, b: np.isnan(a) | np.isnan(b),
    **_CONSTANT,
    "tru": _CONSTANT["t"],
}


def _in_classes(a: Array, classes: Array) -> Array:
    """From bit 0: signalling and quiet NaNs, then the infinite, normal, subnormal and zero, from -inf up to +inf."""
    size = np.sum([a != 0, np.abs(a) >= np.finfo(a.dtype).smallest_normal, np.isinf(a)], axis=0)
    index = np.where(np.isnan(a), ~is_signalling(a), np.where(np.signbit(a), 5 - size, 6 + size))
    return np.asarray(classes >> index & 1 != 0)


def _table() -> Table:
    table: Table = {}
    for name, holds in _OF_INTEGERS.items():
        table |= rows(f"v_cmp_{name}_T", "T T -> mask", holds, "i16 u16 i32 u32 i64 u64")
    for name, holds in _OF_FLOATS.items():
        table |= rows(f"v_cmp_{name}_T", "T T -> mask", holds, "f16 f32 f64")
    table |= rows("v_cmp_class_T", "T h16 -> mask", _in_classes, "f16", flushes=False)
    table |= rows("v_cmp_class_T", "T u32 -> mask", _in_classes, "f32 f64", flushes=False)
    return table


COMPARISONS = _table()
