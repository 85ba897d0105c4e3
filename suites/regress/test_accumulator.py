"""Matrix instructions whose C and D are the same registers.

NVRTC has made 2 A B of fp8 `mma.sync` m16n8k32 there, and lost C. No public report of it is known; one of its kind is
https://github.com/inclusionAI/humming/issues/87

Not assumed: any order or rounding of the additions, so every partial sum is exact.
"""

from lanewise.cases import cases
from lanewise.kernels import composed_atoms, mma
from lanewise.kernels.atoms import AMD, DPAS, MMA

FP8 = [atom for atom in (*MMA, *AMD) if atom.a.bits == 8 and not atom.a.is_integer]
IN_PLACE = [atom for atom in (*MMA, *AMD, *DPAS) if atom.c is atom.d and not atom.saturates and atom.rounding == "rn"]
REPORTED = "mma.m16n8k32.f32.e4m3.e4m3"


def one_of_each_type(atom):
    """At the shape that GEMMs use most."""
    usual = atom.m == (8 if atom.vendor == "intel" else 16) and atom.blocks == 1
    return usual and atom.a is atom.b and atom.a.name in ("f16", "bf16", "s8", "s4", "e4m3", "e5m2", "e4m3fnuz")


@cases(
    mma.FromRegisters,
    atom=FP8,
    smoke=lambda case: case.atom.name == REPORTED,
    standard=lambda case: case.atom.vendor == "nvidia" or one_of_each_type(case.atom),
)
def test_once(device, rng, case):
    mma.check_atom(device, rng, case.kernel, "exact", 512)


@cases(
    composed_atoms.repeated,
    atom=IN_PLACE,
    standard=lambda case: one_of_each_type(case.atom),
)
def test_in_a_loop(device, rng, case):
    case.kernel.check(device, rng)
