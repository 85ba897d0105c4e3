"""A wgmma GEMM on Hopper: two warpgroups, three stages, and one step always left in flight.

Covers A in shared memory and in registers, each swizzle, descriptors computed from the thread, and ragged shapes.

Not assumed: that a wgmma has read its registers or its stage before a wait says so.
"""

from lanewise.cases import cases
from lanewise.kernels import gemm
from lanewise.kernels.atoms import WGMMA
from lanewise.kernels.atoms.wgmma import SWIZZLES
from lanewise.kernels.inputs.matrices import suits

ATOMS = [atom for atom in WGMMA if atom.n in (24, 128) and atom.a is atom.b and atom.a.bits > 1 and not atom.saturates]


@cases(
    gemm.pipelined,
    atom=ATOMS,
    swizzle=SWIZZLES,
    shape=("256x256x512", "200x100x333"),
    inputs=("exact", "ordinary"),
    where=lambda case: suits(case.inputs, case.atom),
    smoke=lambda case: (case.atom.n, case.atom.a.name, case.swizzle, case.shape) == (24, "bf16", 128, "200x100x333"),
    standard=lambda case: (
        (case.atom.n, case.shape) in ((128, "256x256x512"), (24, "200x100x333"))
        and (case.atom.a.name == "bf16" or (case.swizzle, case.atom.n) == (128, 128))
    ),
)
def test_pipelined(device, rng, case):
    gemm.check_gemm(device, rng, case.kernel, case.inputs)
