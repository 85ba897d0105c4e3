"""Every dense MFMA and WMMA of AMD's, on each kind of input, and with each way for C and D to share registers.

Exact inputs must give the exact answer, except on RDNA3, and others one within the derived bound. Where the chip has a
model, the answer must also have its very bits. The host devices imitate the builtins, so there a pass speaks for the
kernel and its layouts, and not for any GPU.

Not assumed: the order or rounding of the additions; that CDNA2 keeps subnormals where the factors have 16 bits;
that CDNA4 keeps more than 13 bits of a sum of fp8, fp6 or fp4 products; whether a saturated sum can come back; what
RDNA3 leaves beside a 16-bit sum.
"""

from lanewise.cases import cases
from lanewise.kernels import mma, mma_scaled
from lanewise.kernels.atoms import AMD
from lanewise.kernels.atoms.amd import CDNA4, is_representative
from lanewise.kernels.inputs.matrices import KINDS, suits
from lanewise.kernels.types import E2M1, E4M3

OUTPUTS = 4096


def one_of_each_instruction(atom):
    if atom.hardware.archs == CDNA4:  # of those that CDNA3 lacks, and one in which it has another format
        is_new = atom.fragments["a"].registers >= 4 and (atom.b is E4M3 or not atom.formats)
        return (is_new and is_representative(atom)) or atom.mnemonic == "v_mfma_f32_16x16x32_fp8_bf8"
    return not atom.saturates and (
        atom.family == "mfma" or not atom.a.is_integer or atom.a.is_signed > atom.b.is_signed
    )


@cases(
    mma.FromRegisters,
    atom=AMD,
    inputs=KINDS,
    where=lambda case: suits(case.inputs, case.atom),
    smoke=lambda case: one_of_each_instruction(case.atom) and case.inputs == "exact",
    standard=lambda case: is_representative(case.atom),
)
def test_atom(device, rng, case):
    mma.check_atom(device, rng, case.kernel, case.inputs, OUTPUTS if case.atom.a.bits < 64 else OUTPUTS // 8)


@cases(
    mma.FromRegisters,
    atom=AMD,
    registers=("apart", "zero", "repeated"),
    inputs=("exact", "ordinary"),
    where=lambda case: suits(case.inputs, case.atom),
    standard=lambda case: case.atom.a.name in ("f16", "f64"),
)
def test_registers(device, rng, case):
    """In `test_atom`, C and D are the same registers."""
    mma.check_atom(device, rng, case.kernel, case.inputs, OUTPUTS // 8)


@cases(
    mma_scaled.Scaled,
    atom=[atom for atom in AMD if atom.formats and is_representative(atom)],
    scale_bytes=("0,0", "1,2", "2,3", "3,1"),
    smoke=lambda case: case.atom.a is case.atom.b is E2M1 and case.scale_bytes == "1,2",
    standard=lambda case: case.atom.b is E4M3 or case.scale_bytes == "1,2",
)
def test_scaled(device, rng, case):
    """The other bytes of the scales' registers hold other scales."""
    case.kernel.check(device, rng)
