"""Every sparse `mma.sp` and `wgmma.sp`, under each selector, with every valid pattern in every chunk of A.

The checks are those of test_mma.py, on the whole A with its zeros. Every N of `wgmma.sp` gets exact and ordinary
inputs, under flags drawn by its name. A few get each kind of input, and each flag.

Not assumed: whether a zero that is not stored makes a NaN of an infinity in B, beyond the model; that B can have the
32-byte swizzle unless it is transposed; nor what test_mma.py and test_wgmma.py do not.
"""

from lanewise.cases import cases, never
from lanewise.kernels import mma
from lanewise.kernels.atoms import MMA_SP, WGMMA_SP
from lanewise.kernels.inputs.matrices import KINDS, suits

OUTPUTS = 4096
INPUTS = [kind for kind in KINDS if kind != "one_hot"]  # whose single 1 might not be kept
USUAL = ("exact", "ordinary")


def with_selectors(atoms):
    return [{"atom": atom, "selector": selector} for atom in atoms for selector in atom.selectors]


def one_of_each_type(atom):
    return atom.a is atom.b and atom.a.name not in ("u8", "u4", "e5m2") and not atom.saturates


def last_selector(case):
    return case.selector == case.atom.selectors[-1]


@cases(
    mma.FromRegisters,
    points=with_selectors(MMA_SP),
    inputs=INPUTS,
    where=lambda case: suits(case.inputs, case.atom) and (case.inputs in USUAL or last_selector(case)),
    smoke=lambda case: (case.atom.name, case.selector, case.inputs) == ("mma.sp.m16n8k32.f32.f16.f16", 1, "exact"),
    standard=lambda case: (
        one_of_each_type(case.atom)
        and last_selector(case)
        and case.inputs in (("exact",) if case.atom.sparsity.ordered else USUAL)
    ),
)
def test_mma(device, rng, case):
    mma.check_sparse(device, rng, case.kernel, case.inputs, OUTPUTS)


@cases(
    mma.FromRegisters,
    atom=[atom for atom in MMA_SP if one_of_each_type(atom)],
    registers=("apart", "zero", "repeated"),
    standard=never,
)
def test_registers(device, rng, case):
    """In `test_mma`, C and D are the same registers."""
    mma.check_sparse(device, rng, case.kernel, "exact", OUTPUTS // 8)


@cases(
    mma.with_drawn_flags,
    points=with_selectors(WGMMA_SP),
    inputs=INPUTS,
    where=lambda case: (
        suits(case.inputs, case.atom) and (case.inputs in USUAL or (case.atom.n == 24 and last_selector(case)))
    ),
    smoke=lambda case: (case.atom.name, case.inputs) == ("wgmma.sp.m64n24k64.s32.s8.s8.ss", "exact"),
    standard=lambda case: (
        case.atom.n == 24
        and one_of_each_type(case.atom)
        and last_selector(case)
        and case.inputs in (("exact",) if "a" in case.atom.fragments else USUAL)
    ),
)
def test_wgmma(device, rng, case):
    mma.check_sparse(device, rng, case.kernel, case.inputs, 2 * case.atom.m * case.atom.n)


@cases(
    mma.FromSharedMemory,
    atom=[atom for atom in WGMMA_SP if atom.n == 64 and one_of_each_type(atom) and atom.d.bits == 32],
    flags=[flags for flags in mma.FLAGS if flags.at_most_one],
    where=lambda case: case.flags.suit(case.atom),
    standard=never,
)
def test_flags(device, rng, case):
    mma.check_sparse(device, rng, case.kernel, "exact", 2 * case.atom.m * case.atom.n)
