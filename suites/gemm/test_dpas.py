"""The cooperative GEMM on Intel's DPAS atoms.

Covers one 128x128x16 tile for five types at each M; every atom on a ragged shape; and, pairwise, the tiling, the
orders, the layout of shared memory and the epilogue. The CPU device imitates the builtin, and says `emulated`.

Not assumed: that the compiler would choose the atom's sub-group size unasked; the order or rounding of the
additions; the contents of shared memory.
"""

from lanewise.cases import cases, never, pairwise
from lanewise.kernels import gemm
from lanewise.kernels.atoms import DPAS
from lanewise.kernels.types import BF16, F16, S8
from lanewise.suites.gemm.test_cooperative import INPUTS

FIVE_TYPES = [atom for atom in DPAS if atom.a is atom.b and atom.a.bits >= 8 and atom.c.bits == 32]
AXES = {
    "shape": ("64x64x64", "67x13x11", "100x72x150"),
    "tiling": ("1x1", "2x2", "4x2"),
    "orders": ("rrr", "rcr", "crc"),
    "shared": ("plain", "padded", "swizzled", "blocks"),
    "alpha_beta": ("1,0", "2,-3"),
    "transform": ("none", "both"),
    "c_in": ("registers", "shared"),
    "stages": (1, 3),
}
# A GPU has only one of the two sub-group sizes, so each covers the pairs by itself.
SETS = [[atom for atom in FIVE_TYPES if atom.m == 8 and atom.lanes == lanes] for lanes in (16, 8)]


@cases(
    lambda atom: gemm.cooperative(atom, "128x128x16", orders="ccc", tile=f"128x128x{max(16, atom.k)}"),
    atom=FIVE_TYPES,
    **INPUTS,
    smoke=lambda case: case.atom.m == 8 and case.atom.a is (BF16 if case.atom.lanes == 16 else S8),
    standard=lambda case: case.atom.lanes == 16 or case.atom.m == 8,
)
def test_one_tile(device, rng, case):
    """One group and one step. A K below the atom's is padded with zeros."""
    gemm.check_gemm(device, rng, case.kernel, case.inputs)


@cases(
    lambda atom: gemm.cooperative(atom, "88x20x76", copy_bits=64, stages=2),
    atom=DPAS,
    **INPUTS,
    standard=lambda case: case.atom.m == 8 and (case.atom.a is not case.atom.b or case.atom.c is F16),
)
def test_every_atom(device, rng, case):
    gemm.check_gemm(device, rng, case.kernel, case.inputs)


@cases(
    gemm.cooperative,
    points=[point for atoms in SETS for point in pairwise(atom=atoms, **AXES)],
    **INPUTS,
    standard=never,
)
def test_pairwise(device, rng, case):
    gemm.check_gemm(device, rng, case.kernel, case.inputs)
