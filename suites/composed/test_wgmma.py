"""`wgmma` among other code, at each optimisation level: in a pipelined loop, and in several warpgroups at once.

Not assumed: that a wgmma has read its registers or its shared memory before a wait says so; or any order or
rounding of the additions, so every partial sum is exact.
"""

from lanewise import Out
from lanewise.cases import cases
from lanewise.kernels import composed_atoms, gemm, mma
from lanewise.kernels.atoms import ATOMS
from lanewise.kernels.composed_atoms import PROBLEMS
from lanewise.kernels.inputs.matrices import Problem, exact
from lanewise.kernels.judge import judge
from lanewise.kernels.template import LEVELS

FORMS = ("wgmma.m64n32k16.f32.bf16.bf16", "wgmma.m64n16k32.s32.s8.s8", "wgmma.m64n64k16.f16.f16.f16")


@cases(
    composed_atoms.pipelined,
    atom=[ATOMS[f"{form}.rs"] for form in FORMS],
    swizzle=(0, 128),
    shape=("128x64x448",),
    level=LEVELS,
    standard=lambda case: case.swizzle == 0 and (case.level == "default" or case.atom.a.name == "bf16"),
)
def test_in_flight(device, rng, case):
    """A is in registers, and each step leaves a group in flight. As in triton-lang/triton#9433."""
    gemm.check_gemm(device, rng, case.kernel, "exact")


@cases(
    composed_atoms.warpgroups,
    atom=[ATOMS[f"{form}.ss"] for form in FORMS],
    warpgroups=(2, 3, 4),
    addressing=("from_thread", "from_warp", "broadcast", "added"),
    swizzle=(0, 128),
    level=LEVELS,
    standard=lambda case: (
        (case.atom.a.name, case.swizzle) == ("bf16", 128)
        and (case.warpgroups == 3 or (case.addressing, case.level) == ("from_thread", "default"))
    ),
)
def test_descriptors(device, rng, case):
    """Each warpgroup computes its descriptors from the thread's id. As in triton-lang/triton#2633."""
    atom = case.atom
    a, b, c = exact(Problem(rng, atom, atom.m, atom.n, atom.k, (PROBLEMS, 1)))
    (d,) = composed_atoms.launch(device, case.kernel, atom, a, b, c, Out(c.shape, c.dtype), per_group=case.warpgroups)
    judge(atom, mma.chip(device), "exact", (a, b, c), d)
