"""Which bit-exact model holds for an atom on a chip, and for which of its results."""

import numpy as np

from lanewise.arguments import Array
from lanewise.kernels.atoms.record import Atom
from lanewise.oracles.tensor_core import NoModel, fma_chain, mma_bits


def predict(atom: Atom, chip: str, a: Array, b: Array, c: Array) -> tuple[Array, Array] | None:
    if atom.blocks > 1:
        return None
    try:
        d = (
            fma_chain(a, b, c, atom.rounding)
            if atom.a.bits == 64
            else mma_bits(a, b, c, chip, "wgmma" if atom.family == "wgmma" else "mma")
        )
    except NoModel:
        return None
    return d.astype(atom.d.dtype), np.ones(d.shape, bool)
