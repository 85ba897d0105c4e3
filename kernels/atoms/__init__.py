"""The tables of atoms."""

from lanewise.kernels.atoms.fma import FMA
from lanewise.kernels.atoms.mma import MMA
from lanewise.kernels.atoms.record import Atom

ATOMS: dict[str, Atom] = {atom.name: atom for atom in (*MMA, *FMA)}
