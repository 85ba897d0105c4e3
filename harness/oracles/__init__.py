"""What a kernel should compute, in NumPy, on logical lanes and matrices. docs/numerics.md is the guide."""

from lanewise.oracles.matrices import mma_bound
from lanewise.oracles.tensor_core import NoModel, mma_bits

__all__ = ["NoModel", "mma_bits", "mma_bound"]
