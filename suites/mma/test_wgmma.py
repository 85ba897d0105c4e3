"""Every dense `wgmma` at every N, with A in shared memory and in registers, and the flags that it takes.

The standard tier samples N. Each atom runs under one set of flags, drawn by its name; a few run under all.

Not assumed: any layout in shared memory but the PTX ISA's canonical ones, so a transposed B fills whole lines
of its swizzle; nor what test_mma.py does not.
"""

from lanewise.cases import cases
from lanewise.kernels import mma
from lanewise.kernels.atoms import WGMMA
from lanewise.kernels.inputs.matrices import KINDS, suits


@cases(
    mma.with_drawn_flags,
    atom=WGMMA,
    inputs=KINDS,
    where=lambda case: suits(case.inputs, case.atom),
    smoke=lambda case: case.atom.n == 16 and case.atom.a is case.atom.b and case.inputs == "exact",
    standard=lambda case: (
        case.atom.n in (8, 16, 24) or (case.atom.n in (112, 256) and case.inputs in ("exact", "wide"))
    ),
)
def test_atom(device, rng, case):
    mma.check_atom(device, rng, case.kernel, case.inputs, 4 * case.atom.m * case.atom.n)


@cases(
    mma.FromSharedMemory,
    atom=[atom for atom in WGMMA if atom.n == 128 and atom.a is atom.b and atom.a.name not in ("u8", "e5m2")],
    flags=mma.FLAGS,
    where=lambda case: case.flags.suit(case.atom) and (case.flags.at_most_one or case.atom.a.name == "bf16"),
    standard=lambda case: (
        case.flags.at_most_one
        and case.atom.d.bits == 32
        and case.atom.a.name != "f16"
        and not case.atom.saturates
        and (case.flags.swizzle == 128 or not (case.flags.negated or not case.flags.accumulate))
    ),
)
def test_flags(device, rng, case):
    mma.check_atom(device, rng, case.kernel, "exact", 2 * case.atom.m * case.atom.n)
