"""The bit-exact model of a matrix instruction, for whichever vendor made the chip."""

import numpy as np
from numpy.typing import ArrayLike

from lanewise.model.arguments import Array
from lanewise.oracles.matrices import NoModel, checked_operands
from lanewise.oracles.matrix_core import CHIPS, matrix_core_bits
from lanewise.oracles.tensor_core import MODELLED, SPARSE, sparse_bits, tensor_core_bits


def mma_bits(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    arch: str = "sm_90",
    instruction: str = "mma",
    *,
    kept: ArrayLike | None = None,
) -> Array:
    """What the matrix units of `arch` return for A B + C, shaped (..., M, K), (..., K, N) and (..., M, N).

    The dtypes give the types, float32 `a` and `b` meaning tf32 (AMD's xf32), and the result has that of `c`.
    `instruction` is "mma" or "wgmma". On AMD's chips "mma" means their own, which may also be named: "mfma" or "wmma".
    For the sparse "mma.sp" and "wgmma.sp", `a` is the whole matrix with its zeros. `kept` marks the elements that are
    stored, which matters only where a stored zero meets an infinity or a NaN.
    A longer K than one instruction's is taken as a chain of the widest, in order.
    Raises NoModel, a ValueError, for an architecture or type with no validated model.
    """
    a, b, c = checked_operands(a, b, c)
    chip = {"sm_90a": "sm_90", "sm_100a": "sm_100"}.get(arch, arch).partition(":")[0]  # as in gfx942:xnack-
    if (chip, instruction) in SPARSE:
        return sparse_bits(a, b, c, chip, instruction, None if kept is None else np.asarray(kept, bool))
    if kept is not None and not instruction.endswith(".sp"):
        raise ValueError(f"kept is for sparse instructions, and {instruction!r} is dense")
    if (chip, instruction) in MODELLED:
        return tensor_core_bits(a, b, c, chip, instruction)
    if chip in CHIPS and instruction in ("mma", CHIPS[chip].instruction):
        return matrix_core_bits(a, b, c, chip)
    modelled = [*MODELLED, *SPARSE, *((where, each.instruction) for where, each in CHIPS.items())]
    listed = ", ".join(f"{name} on {where}" for where, name in modelled)
    raise NoModel(f"there is no validated model of {instruction!r} on {arch!r}, only of {listed}")
