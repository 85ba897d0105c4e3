"""The tables of atoms."""

from lanewise.kernels.atoms.amd import AMD
from lanewise.kernels.atoms.dpas import DPAS
from lanewise.kernels.atoms.fma import FMA
from lanewise.kernels.atoms.mma import MMA
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.atoms.sparse import MMA_SP, WGMMA_SP
from lanewise.kernels.atoms.wgmma import WGMMA
from lanewise.kernels.atoms.wmma import WMMA

__all__ = ["AMD", "ATOMS", "DPAS", "FMA", "MMA", "MMA_SP", "WGMMA", "WGMMA_SP", "WMMA", "Atom"]

ATOMS: dict[str, Atom] = {atom.name: atom for atom in (*MMA, *WMMA, *WGMMA, *AMD, *DPAS, *FMA, *MMA_SP, *WGMMA_SP)}
