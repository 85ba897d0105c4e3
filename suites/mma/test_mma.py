"""Every dense `mma.sync`, on each kind of input, and with each way for C and D to share registers.

Exact inputs must give the exact answer, and others one within the derived bound. Where the chip has a
validated model, bits that differ from it are `drift`.

Not assumed: the order or rounding of the additions, beyond the model; whether a saturated sum can come back.
"""

from lanewise.cases import cases
from lanewise.kernels import mma
from lanewise.kernels.atoms import MMA
from lanewise.kernels.inputs.matrices import KINDS, suits

OUTPUTS = 4096


def one_of_each_type(atom):
    return atom.a is atom.b and atom.a.name not in ("u8", "u4") and atom.rounding == "rn" and not atom.saturates


@cases(
    mma.FromRegisters,
    atom=MMA,
    inputs=KINDS,
    where=lambda case: suits(case.inputs, case.atom),
    smoke=lambda case: one_of_each_type(case.atom) and case.inputs in ("exact", "ordinary"),
)
def test_atom(device, rng, case):
    mma.check_atom(device, rng, case.kernel, case.inputs, OUTPUTS if case.atom.a.bits < 64 else OUTPUTS // 8)


@cases(
    mma.FromRegisters,
    atom=MMA,
    registers=("apart", "zero", "repeated"),
    inputs=("exact", "ordinary"),
    where=lambda case: suits(case.inputs, case.atom),
    smoke=lambda case: case.atom.name == "mma.m16n8k8.f32.f16.f16",
)
def test_registers(device, rng, case):
    """In `test_atom`, C and D are the same registers wherever they have one type."""
    mma.check_atom(device, rng, case.kernel, case.inputs, OUTPUTS // 8)
