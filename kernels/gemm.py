"""The kernels of the mma and gemm suites."""

from dataclasses import replace

from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.template import Template


def cooperative_gemm(atom: Atom, k: int, m: int = 128, n: int = 128) -> Template:
    """One group of 2x2 sub-groups copies A and B to shared memory, and computes D = A B + C from there."""
    padded_k = k + -k % atom.k
    shared_bytes = padded_k * (m * atom.a.dtype.itemsize + n * atom.b.dtype.itemsize)
    needs = replace(atom.needs, shared_bytes=shared_bytes, group_size=4 * atom.lanes)
    return Template("gemm/cooperative", needs, cost=16, atom=atom, m=m, n=n, k=k, padded_k=padded_k)
