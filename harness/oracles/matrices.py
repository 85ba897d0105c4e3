"""D = A B + C on logical matrices, shaped (..., M, K), (..., K, N) and (..., M, N)."""

import numpy as np

from lanewise.arguments import Array


def exact_product(a: Array, b: Array, c: Array) -> Array:
    """The true result, in the type of `c`. Integers wrap; floating-point operands must leave nothing to round."""
    if c.dtype.kind in "iu":
        return np.asarray(a.astype(np.int64) @ b.astype(np.int64) + c).astype(c.dtype)
    true = a.astype(np.float64) @ b.astype(np.float64) + c.astype(np.float64)
    if (true.astype(c.dtype).astype(np.float64) != true).any():
        raise ValueError(f"these operands' result is not exact in {c.dtype}")
    return np.asarray(true).astype(c.dtype)
