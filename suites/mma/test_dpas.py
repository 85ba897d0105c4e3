"""Every DPAS builtin of Intel's OpenCL extensions, on each kind of input, and with C and D in various registers.

Exact inputs must give the exact answer, with integer sums wrapping, and others one within the derived bound.
The CPU device imitates the builtin, and its results say `emulated`.

Not assumed: the order or rounding of the additions; that subnormals are kept; how tf32 drops its low bits; that
a builtin works at any sub-group size but the device's least.
"""

from lanewise.cases import cases
from lanewise.kernels import mma
from lanewise.kernels.atoms import DPAS
from lanewise.kernels.inputs.matrices import KINDS, suits

OUTPUTS = 1024
SMOKE = (
    "dpas.m8n16k16.f32.bf16.bf16",
    "dpas.m2n16k16.f16.f16.f16",
    "dpas.m4n16k8.f32.tf32.tf32",
    "dpas.m1n16k32.s32.u8.s8",
    "dpas.m8n8k16.f32.f16.f16",
    "dpas.m4n8k64.s32.s4.u4",
)


@cases(
    mma.FromRegisters,
    atom=DPAS,
    inputs=KINDS,
    where=lambda case: suits(case.inputs, case.atom),
    smoke=lambda case: case.atom.name in SMOKE and case.inputs in ("exact", "ordinary"),
)
def test_atom(device, rng, case):
    mma.check_atom(device, rng, case.kernel, case.inputs, OUTPUTS)


@cases(
    mma.FromRegisters,
    atom=DPAS,
    registers=("apart", "zero", "repeated"),
    standard=lambda case: case.atom.m == 8 and case.atom.a.name == "f16",
)
def test_registers(device, rng, case):
    """In `test_atom`, C and D are the same registers."""
    mma.check_atom(device, rng, case.kernel, "exact", OUTPUTS)
