"""AMD's matrix instructions."""

from lanewise.kernels.atoms.record import Atom

AMD: tuple[Atom, ...] = ()
