"""`lanewise.oracles` computes the expected results of matrix instructions in NumPy.

docs/numerics.md explains the models and the bound, and lists the evidence for each chip.
"""

from lanewise.oracles.bits import mma_bits
from lanewise.oracles.matrices import NoModel, mma_bound

__all__ = ["NoModel", "mma_bits", "mma_bound"]
