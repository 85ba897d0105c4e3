"""What NVIDIA's three families of atoms have in common."""

import itertools
from functools import partial

from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import E4M3, E5M2, S4, S8, U4, U8

nvidia_atom = partial(Atom, vendor="nvidia", lanes=32)

FP8_PAIRS, INT8_PAIRS, INT4_PAIRS = (
    tuple(itertools.product(types, repeat=2)) for types in ((E4M3, E5M2), (S8, U8), (S4, U4))
)
ROUNDINGS = ("rn", "rz", "rm", "rp")
QUADS = (4, 8)  # a lane is (its place in a quad of four lanes, the quad)


def dotted(*parts: object) -> str:
    """Qualifiers joined as PTX joins them, leaving out those that are empty."""
    return ".".join(str(part) for part in parts if part)
