"""Intel's matrix instructions."""

from lanewise.kernels.atoms.record import Atom

DPAS: tuple[Atom, ...] = ()
