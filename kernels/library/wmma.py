"""Kernels over `nvcuda::wmma`, the C++ interface to warp matrix instructions."""

from lanewise.kernels.atoms import WMMA
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.library.base import Gemm

# The interface has no rounding modes.
ATOMS = [atom for atom in WMMA if atom.rounding == "rn"]


def gemm(atom: Atom, orders: str) -> Gemm:
    """Four warps have a tile of D each. Along K they chain three instructions, if D can be the next one's C."""
    steps = 3 if atom.c is atom.d else 1
    return Gemm("wmma", "cccl", atom, (2 * atom.m, 2 * atom.n, steps * atom.k), orders, 128, cost=2)
