"""What integer operations mean, on numbers too wide to overflow. Only the result is wrapped to its type."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise.kernels.types import Type
from lanewise.model.arguments import Array

Meaning = Callable[..., Any]  # from arrays to an array


def exact(values: Array) -> Array:
    """A product of two u32 may wrap in int64, but only above the bits that any operation keeps."""
    return values.astype(object if values.itemsize == 8 else np.int64)


def wrapped(numbers: Array, type: Type) -> Array:
    if numbers.dtype == object:
        numbers = (numbers & (1 << 64) - 1).astype(np.uint64)
    return numbers.astype(type.dtype)


def on_integers(meaning: Meaning, type: Type, result: Type) -> Meaning:
    """`meaning` takes `type`, and then its operands as exact numbers."""
    return lambda *operands: wrapped(meaning(type, *map(exact, operands)), result)


def _saturated(type: Type, numbers: Array) -> Array:
    least, most = type.limits
    return np.where(numbers < least, least, np.where(numbers > most, most, numbers))


def _unsigned(type: Type, a: Array) -> Array:
    return a & (1 << type.bits) - 1


def _bits(type: Type, a: Array) -> Array:
    """From the lowest up, along a new axis."""
    return np.unpackbits(wrapped(a, type)[..., None].view(np.uint8), axis=-1, bitorder="little")


def _zeros_before_a_one(bits: Array) -> Array:
    return np.asarray(np.where(bits.any(-1), bits.argmax(-1), bits.shape[-1]))


def _divisor(b: Array) -> Array:
    """The kernels divide by neither 0 nor -1."""
    return np.where((b == 0) | (b == -1), 1, b)


def _quotient(type: Type, a: Array, b: Array) -> Array:
    size = abs(a) // abs(_divisor(b))
    return np.where((a < 0) != (_divisor(b) < 0), -size, size)


def _rotated(type: Type, a: Array, b: Array) -> Array:
    return np.asarray(_unsigned(type, a) << b % type.bits | _unsigned(type, a) >> type.bits - b % type.bits)


MEANINGS: dict[str, Meaning] = {
    "cast": lambda t, a: a,
    "add": lambda t, a, b: a + b,
    "sub": lambda t, a, b: a - b,
    "mul": lambda t, a, b: a * b,
    "mad": lambda t, a, b, c: a * b + c,
    "mul_hi": lambda t, a, b: a * b >> t.bits,
    "div": _quotient,
    "rem": lambda t, a, b: a - _quotient(t, a, b) * _divisor(b),
    "neg": lambda t, a: -a,
    "abs": lambda t, a: abs(a),
    "abs_diff": lambda t, a, b: abs(a - b),
    "min": lambda t, *operands: np.minimum.reduce(operands),
    "max": lambda t, *operands: np.maximum.reduce(operands),
    "add_sat": lambda t, a, b: _saturated(t, a + b),
    "sub_sat": lambda t, a, b: _saturated(t, a - b),
    "neg_sat": lambda t, a: _saturated(t, -a),
    "abs_sat": lambda t, a: _saturated(t, abs(a)),
    "mean_down": lambda t, a, b: (a + b) // 2,
    "mean_up": lambda t, a, b: (a + b + 1) // 2,
    "not": lambda t, a: ~a,
    "and": lambda t, a, b: a & b,
    "or": lambda t, a, b: a | b,
    "xor": lambda t, a, b: a ^ b,
    "blend": lambda t, a, b, c: a ^ (a ^ b) & c,
    "shl": lambda t, a, b: a << b % t.bits,
    "shr": lambda t, a, b: a >> b % t.bits,
    "rotate": _rotated,
    "field": lambda t, a, b, c: (_unsigned(t, a) >> b % t.bits) % (1 << c % t.bits),
    "popcount": lambda t, a: _bits(t, a).sum(-1),
    "clz": lambda t, a: _zeros_before_a_one(_bits(t, a)[..., ::-1]),
    "ctz": lambda t, a: _zeros_before_a_one(_bits(t, a)),
    "reverse": lambda t, a: np.packbits(_bits(t, a)[..., ::-1], axis=-1, bitorder="little").view(t.dtype)[..., 0],
    "eq": lambda t, a, b: a == b,
    "ne": lambda t, a, b: a != b,
    "lt": lambda t, a, b: a < b,
    "ge": lambda t, a, b: a >= b,
    "select": lambda t, a, b, c, d: np.where(a < b, c, d),
}
