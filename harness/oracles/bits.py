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
    """Compute `a @ b + c` with exactly the bits that a chip's matrix instruction gives.

    Parameters
    ----------
    a : array_like
        Matrix A, of shape (..., M, K), already rounded to the type that the kernel uses. The dtype selects the
        input type: `float16`, `bfloat16`, `float32` (which means tf32, or xf32 on AMD), `float64`, `int8`, `uint8`,
        `float8_e4m3fn` or `float8_e5m2`. On gfx942, the fp8 types are `float8_e4m3fnuz` and `float8_e5m2fnuz`.
    b : array_like
        Matrix B, of shape (..., K, N). Its dtype is read as for `a`.
    c : array_like
        The accumulator, of shape (..., M, N). The leading dimensions of `a`, `b` and `c` are broadcast together.
    arch : str, default "sm_90"
        The chip that runs the kernel, such as `"sm_80"` or `"gfx942"`. This can differ from the architecture that the
        kernel was compiled for.
    instruction : str, default "mma"
        On NVIDIA, `"mma"` or `"wgmma"`. sm_90 also has the sparse `"mma.sp"` and `"wgmma.sp"`. On AMD, the default
        selects the chip's own instruction, which can also be named as `"mfma"` or `"wmma"`.
    kept : array_like of bool, optional
        Only for a sparse instruction, for which `a` is the whole matrix with its zeros. `kept` has the shape of `a` and
        marks the elements that are stored. The default is the nonzero elements, and then the first zeros of each chunk.
        The choice matters only when a stored zero is multiplied by an infinity or a NaN.

    Returns
    -------
    ndarray
        The result, of shape (..., M, N), with the dtype of `c`.

    Raises
    ------
    NoModel
        If there is no validated model for this chip, instruction and type.
    ValueError
        If the shapes do not agree.

    Notes
    -----
    If K is longer than one instruction, the model uses a chain of the widest instruction in increasing order of k. If
    your kernel uses a narrower instruction or another order, call `mma_bits` once for each instruction and pass each
    result as the next `c`. If your kernel adds C at the end or splits K, do the same in the test.

    Examples
    --------
    A tensor core truncates where IEEE arithmetic rounds to nearest:

    >>> a, b, c = np.float16([[3 * 2.0**-13]]), np.float16([[2.0**-12]]), np.float32([[1]])
    >>> float(mma_bits(a, b, c, arch="sm_90")[0, 0])
    1.0
    >>> float((a.astype(np.float32) @ b.astype(np.float32) + c)[0, 0])
    1.0000001192092896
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
