"""What a kernel should compute, in NumPy, on logical lanes and matrices. docs/numerics.md is the guide."""

from lanewise.oracles.bits import mma_bits
from lanewise.oracles.matrices import NoModel, mma_bound

__all__ = ["NoModel", "mma_bits", "mma_bound"]
