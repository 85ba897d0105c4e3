"""D = A B + C on logical matrices, shaped (..., M, K), (..., K, N) and (..., M, N)."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lanewise.model.arguments import Array
from lanewise.oracles.formats import finfo

FP8_SUM_BITS = 13  # all that tensor cores keep when they add fp8 products
_CHUNK = 1 << 14  # outputs computed at a time, so that the temporaries stay in the cache


class NoModel(ValueError):
    """Raised by `mma_bits` when there is no validated model for a chip, instruction and type.

    It is a subclass of `ValueError`. You can still check such a kernel with exact inputs or with `mma_bound`.
    """


def checked_operands(a: ArrayLike, b: ArrayLike, c: ArrayLike) -> tuple[Array, Array, Array]:
    """The three as arrays, with their batch shapes broadcast."""
    a, b, c = (x.astype(x.dtype.newbyteorder("="), copy=False) for x in map(np.asarray, (a, b, c)))
    try:
        (m, k), n = a.shape[-2:], b.shape[-1]
        if b.shape[-2:] != (k, n) or c.shape[-2:] != (m, n) or 0 in (m, n, k):
            raise ValueError
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2], c.shape[:-2])
    except (ValueError, IndexError):
        shapes = f"{a.shape}, {b.shape} and {c.shape}"
        raise ValueError(f"the shapes must be (..., M, K), (..., K, N) and (..., M, N), not {shapes}") from None
    return np.broadcast_to(a, (*batch, m, k)), np.broadcast_to(b, (*batch, k, n)), np.broadcast_to(c, (*batch, m, n))


def chunks(problems: int, m: int, n: int) -> Iterator[tuple[slice, slice]]:
    """Slices of the problems and of their rows, which together cover a batch of m by n results."""
    at_once, rows = max(1, _CHUNK // (m * n)), max(1, _CHUNK // n)
    for first in range(0, problems, at_once):
        for top in range(0, m, rows):
            yield slice(first, first + at_once), slice(top, top + rows)


def to_tf32(x: Array) -> Array:
    """A tensor core ignores the low 13 bits."""
    return np.asarray(x.view(np.uint32) & np.uint32(0xFFFF_E000)).view(np.float32)


def exact_product(
    a: Array, b: Array, c: Array, *, dtype: DTypeLike | None = None, product: str = "multiply", saturates: bool = False
) -> Array:
    """The true result. Integers wrap or saturate; floating-point operands must leave nothing to round.

    Between bits, `product` may also be "and" or "xor".
    """
    left, right, result = a.astype(np.float64), b.astype(np.float64), np.dtype(dtype or c.dtype)
    # Sums of products of 8-bit integers are exact in float64 too, whose matmul is far quicker.
    sums = left @ (1 - right) + (1 - left) @ right if product == "xor" else left @ right
    if result.kind in "iu":
        whole, limits = sums.astype(np.int64) + c, np.iinfo(result.name)
        return np.asarray(whole.clip(limits.min, limits.max) if saturates else whole).astype(result)
    true = sums + c.astype(np.float64)
    if (true.astype(result).astype(np.float64) != true).any():
        raise ValueError(f"these operands' result is not exact in {result}")
    return np.asarray(true).astype(result)


class Bounded(NamedTuple):
    """What `assert_within` takes."""

    expected: Array
    bound: Array
    where: Array  # false where a partial sum might overflow, which leaves the result open


def mma_bound(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    *,
    precision: int | None = None,
    accumulator: DTypeLike | None = None,
    flushes: bool | Collection[DTypeLike] = False,
    tf32: bool = True,
) -> Bounded:
    """Compute `a @ b + c` in higher precision, with a bound on the error of any order of additions and any rounding.

    Pass the three results to `assert_within`.

    Parameters
    ----------
    a : array_like
        Matrix A, of shape (..., M, K), with a floating-point dtype as for `mma_bits`.
    b : array_like
        Matrix B, of shape (..., K, N).
    c : array_like
        The accumulator, of shape (..., M, N). The leading dimensions of `a`, `b` and `c` are broadcast together.
    precision : int, optional
        The number of significant bits that the sums keep. The default is the precision of `accumulator`, but at most 13
        bits for fp8 operands.
    accumulator : dtype, optional
        The narrowest type that any partial sum is stored in. The default is the dtype of `c`.
    flushes : bool or collection of dtype, default False
        Whether subnormal operands, products and sums can be flushed to zero, as on CDNA2. A collection allows this only
        for the dtypes in it. RDNA3 needs `[ml_dtypes.bfloat16, np.float32]`.
    tf32 : bool, default True
        Whether `float32` operands mean tf32, and so can lose their low bits. Pass False for true single precision.

    Returns
    -------
    expected : ndarray
        The result in higher precision, of shape (..., M, N).
    bound : ndarray
        The largest error of each element.
    where : ndarray of bool
        False where a partial sum could overflow, so that the result is not defined.

    Raises
    ------
    ValueError
        If the shapes do not agree.

    Notes
    -----
    The bound grows with K. With an f16 accumulator, it is too wide to be useful when K is more than a few dozen.

    Examples
    --------
    >>> a, b, c = np.ones((16, 16), np.float16), np.ones((16, 8), np.float16), np.zeros((16, 8), np.float32)
    >>> expected, bound, where = mma_bound(a, b, c)
    >>> print(f"{expected[0, 0]} +- {bound[0, 0]:.1e}")
    16.0 +- 6.1e-05
    >>> assert_within(mma_bits(a, b, c), expected, bound, where=where)
    """
    a, b, c = checked_operands(a, b, c)
    accumulator = np.dtype(accumulator or c.dtype)
    limits = finfo(accumulator)
    wide = np.longdouble if c.dtype == np.float64 else np.float64
    # Each product may be cut once and each sum once, by under a unit in the last place of the sum of magnitudes.
    cuts = 2 * a.shape[-1]
    unit = 2.0 ** (1 - (precision or min(int(limits.nmant) + 1, FP8_SUM_BITS if a.itemsize == 1 else 64)))
    growth = np.expm1(cuts * np.log1p(wide(unit) + np.finfo(wide).eps))
    with np.errstate(all="ignore"):
        expected = _with_specials(a.astype(wide), b.astype(wide)) + c.astype(wide)
        magnitudes = _magnitude(a, wide) @ _magnitude(b, wide) + _magnitude(c, wide)
    bound = growth * magnitudes + cuts * wide(unit) * wide(limits.smallest_normal)
    if tf32 and a.dtype == np.float32 and any((np.isfinite(x) & (to_tf32(x) != x)).any() for x in (a, b)):
        # PTX does not say how the bits beyond tf32's are dropped. Any way moves each factor by under 2^-10 of itself.
        bound += ((1 + 2.0**-10) ** 2 - 1) * (1 + growth) * (_magnitude(a, wide) @ _magnitude(b, wide))
    where = magnitudes + bound < wide(limits.max)
    if flushes:
        listed = flushes if isinstance(flushes, Collection) else (a.dtype, b.dtype, c.dtype, accumulator)
        flushed = {np.dtype(each) for each in listed}
        lost_a, lost_b, lost_c = (_magnitude(x, wide) * (_is_subnormal(x) & (x.dtype in flushed)) for x in (a, b, c))
        lost_sums = cuts * wide(limits.smallest_normal) * (accumulator in flushed)
        bound += lost_a @ _magnitude(b, wide) + _magnitude(a, wide) @ lost_b + lost_c + lost_sums
        where &= np.isfinite(expected) | (lost_a.any(-1, keepdims=True) + lost_b.any(-2, keepdims=True) == 0)  # 0 x inf
    return Bounded(expected, bound, where)


def _is_subnormal(x: Array) -> Array:
    return np.asarray(np.abs(x.astype(np.float64)) < float(finfo(x.dtype).smallest_normal))


def _magnitude(x: Array, wide: DTypeLike) -> Array:
    """Hardware aligns by exponent, so a subnormal counts as the least normal. Infinities and NaN count apart."""
    size = np.abs(x.astype(wide))
    return np.where(np.isfinite(size) & (size > 0), np.maximum(size, float(finfo(x.dtype).smallest_normal)), 0)


def _with_specials(a: Array, b: Array) -> Array:
    """A B, where 0 times infinity is NaN: a BLAS may skip that product."""
    if np.isfinite(a).all() and np.isfinite(b).all():
        return np.asarray(a @ b)
    return np.asarray(sum(a[..., :, k, None] * b[..., None, k, :] for k in range(a.shape[-1])))
