"""Integer arithmetic that the meanings share. NumPy wraps it, and shifts every bit out when the count is too large."""

import numpy as np

from lanewise.model.arguments import Array

_UNSIGNED = {2: np.uint16, 4: np.uint32, 8: np.uint64}


def wide(a: Array) -> Array:
    """A number of up to 32 bits, with room to spare."""
    return a.astype(np.int64)


def unsigned(a: Array) -> Array:
    """The same bits."""
    return a.view(_UNSIGNED[a.itemsize])


def clamped(a: Array, least: int, most: int) -> Array:
    """As `np.clip`, which takes several times as long on a small array."""
    return np.asarray(np.minimum(np.maximum(a, least), most))


def limits(bits: int, signed: bool) -> tuple[int, int]:
    """The least and the greatest integer of a size."""
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)


def saturated(a: Array) -> Array:
    """To the range of .s32."""
    return clamped(a, *limits(32, signed=True))


def high_product(a: Array, b: Array) -> Array:
    """The upper half of the full product, in the operands' type."""
    if a.itemsize < 8:
        return np.asarray(a.astype(f"{a.dtype.kind}8") * b >> 8 * a.itemsize).astype(a.dtype)
    x, y = unsigned(a), unsigned(b)
    x_high, x_low, y_high, y_low = x >> 32, x & 0xFFFFFFFF, y >> 32, y & 0xFFFFFFFF
    first = x_high * y_low + (x_low * y_low >> 32)
    second = x_low * y_high + (first & 0xFFFFFFFF)
    high = (x_high * y_high + (first >> 32) + (second >> 32)).view(a.dtype)
    return np.asarray(high - (a >> 63 & b) - (b >> 63 & a) if a.dtype.kind == "i" else high)


def parts(a: Array, bits: int, signed: bool = False) -> Array:
    """Its bytes or halves, from the lowest up, along a new axis."""
    return a[..., None].view(f"{'i' if signed else 'u'}{bits // 8}")


def joined(pieces: Array, bits: int) -> Array:
    """Undoes `parts`. Each piece is first wrapped to `bits`."""
    narrow = np.ascontiguousarray(pieces.astype(f"u{bits // 8}", copy=False))
    return narrow.view(f"u{narrow.shape[-1] * bits // 8}")[..., 0]


def total(pieces: Array) -> Array:
    """The sum along the last axis, which is short: `sum` is slow there."""
    return np.asarray(sum(pieces[..., at] for at in range(pieces.shape[-1])))
