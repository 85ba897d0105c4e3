"""The tables of atoms."""

from lanewise.kernels.atoms.fma import FMA
from lanewise.kernels.atoms.mma import MMA
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.atoms.wgmma import WGMMA
from lanewise.kernels.atoms.wmma import WMMA

__all__ = ["ATOMS", "FMA", "MMA", "WGMMA", "WMMA", "Atom"]

ATOMS: dict[str, Atom] = {atom.name: atom for atom in (*MMA, *WMMA, *WGMMA, *FMA)}
