"""Every dense MFMA and WMMA of AMD's, on each kind of input, and with each way for C and D to share registers.

Exact inputs must give the exact answer, and others one within the derived bound. The host devices imitate the
builtins, so there a pass speaks for the kernel and its layouts, and not for any GPU.

Not assumed: the order or rounding of the additions; that CDNA2 keeps subnormals where the factors have 16 bits;
whether a saturated sum can come back; what RDNA3 leaves beside a 16-bit sum.
"""

from lanewise.cases import cases
from lanewise.kernels import mma
from lanewise.kernels.atoms import AMD
from lanewise.kernels.inputs.matrices import KINDS, suits

OUTPUTS = 4096


def one_of_each_instruction(atom):
    return not atom.saturates and (
        atom.family == "mfma" or not atom.a.is_integer or atom.a.is_signed > atom.b.is_signed
    )


@cases(
    mma.FromRegisters,
    atom=AMD,
    inputs=KINDS,
    where=lambda case: suits(case.inputs, case.atom),
    smoke=lambda case: one_of_each_instruction(case.atom) and case.inputs == "exact",
)
def test_atom(device, rng, case):
    mma.check_atom(device, rng, case.kernel, case.inputs, OUTPUTS if case.atom.a.bits < 64 else OUTPUTS // 8)


@cases(
    mma.FromRegisters,
    atom=AMD,
    registers=("apart", "zero", "repeated"),
    inputs=("exact", "ordinary"),
    where=lambda case: suits(case.inputs, case.atom),
    smoke=lambda case: False,
    standard=lambda case: case.atom.a.name in ("f16", "f64"),
)
def test_registers(device, rng, case):
    """In `test_atom`, C and D are the same registers."""
    mma.check_atom(device, rng, case.kernel, case.inputs, OUTPUTS // 8)
