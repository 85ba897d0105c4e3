"""D = alpha A B + beta C, computed by the sub-groups of each group together, through shared memory.

Covers every atom that can be chained; and, pairwise, the tiling, the orders of the matrices, the layout of
shared memory, the width of the copies, alpha and beta, transforms, where C is added, the stages and the shape.
Exact inputs must give the exact answer, and others one within the derived bound and, where the atom has a
model, its very bits.

Not assumed: any sub-group size but the one asked for; the contents of shared memory, of the gaps between a
matrix's lines, or of C where beta is 0.
"""

from itertools import product

from lanewise.cases import cases, pairwise
from lanewise.kernels import gemm
from lanewise.kernels.atoms import ATOMS, FMA, MMA, WMMA
from lanewise.kernels.inputs.matrices import suits
from lanewise.kernels.memory import SHARED_LIMITS_KIB
from lanewise.kernels.types import BF16, F16, F32, F64, S8

AXES = {
    "shape": ("64x64x64", "88x20x12", "67x13x11", "100x72x150"),
    "tiling": ("1x1", "2x2", "4x2", "2x4"),
    "orders": ["".join(orders) for orders in product("rc", repeat=3)],
    "shared": ("plain", "padded", "swizzled", "blocks"),
    "copy_bits": (8, 32, 64, 128),  # or one element, if that is wider
    "alpha_beta": ("1,0", "1,1", "2,-3"),  # an alpha of 0 would hide all that it met
    "scalars": ("constant", "argument"),
    "transform": ("none", "load", "store", "both"),
    "c_in": ("registers", "shared"),
    "stages": (1, 2, 3),
}
TENSOR_CORES = [
    ATOMS[name]
    for name in [
        "mma.m8n8k4.row.col.f32.f16.f16",
        "mma.m16n8k8.f16.f16.f16",
        "mma.m16n8k16.f32.f16.f16",
        "mma.m16n8k16.f32.bf16.bf16",
        "mma.m16n8k8.f32.tf32.tf32",
        "mma.m8n8k4.f64.f64.f64",
        "mma.m16n8k32.f32.e4m3.e5m2",
        "mma.m8n8k16.s32.u8.s8",
        "mma.m16n8k32.s32.s8.s8",
        "mma.m16n8k64.s32.s4.u4",
        "mma.m16n8k128.s32.b1.b1.xor",
        "wmma.m16n16k16.f32.f16.f16",
        "wmma.m32n8k16.s32.s8.s8",
    ]
]
PLAIN = [atom for atom in FMA if atom.a in (F16, F32, F64, S8)]
# A device runs only some of the atoms, so each set that a device has covers the pairs by itself.
SETS = (
    TENSOR_CORES,
    [atom for atom in PLAIN if atom.lanes < 32 and atom.a in (F16, S8)],
    [atom for atom in PLAIN if atom.lanes == 32],
    [atom for atom in PLAIN if atom.lanes == 64],
)
INPUTS = {
    "inputs": ("exact", "ordinary"),
    # Over a long chain of bf16 sums the derived bound exceeds the result, and so would check nothing.
    "where": lambda case: suits(case.inputs, case.atom) and (case.inputs == "exact" or case.atom.c is not BF16),
}


@cases(
    gemm.cooperative,
    points=[point for atoms in SETS for point in pairwise(atom=atoms, **AXES, clash=gemm.clashes)],
    **INPUTS,
)
def test_pairwise(device, rng, case):
    gemm.check_gemm(device, rng, case.kernel, case.inputs)


@cases(
    gemm.cooperative,
    points=[{"shape": "67x13x11", "alpha_beta": scale} for scale in ("0,0", "0,1", "0,-3")] + [{"shape": "1x33x1"}],
    atom=[ATOMS["mma.m16n8k16.f32.f16.f16"], *(atom for atom in PLAIN if atom.a in (F32, S8) and atom.lanes >= 32)],
    scalars=AXES["scalars"],
    standard=lambda case: case.atom.lanes == 32 and (case.atom.a is not S8 or case.scalars == "argument"),
)
def test_degenerate(device, rng, case):
    """No product at all, or hardly one."""
    gemm.check_gemm(device, rng, case.kernel, "exact")


@cases(
    lambda atom: gemm.cooperative(atom, "88x20x300" if atom.a.bits == 1 else "88x20x76", copy_bits=64, stages=2),
    atom=[atom for atom in (*MMA, *WMMA, *FMA) if atom.c is atom.d],
    **INPUTS,
    smoke=lambda case: case.atom.name in ("fma.m4n2k1.f32.bf16.bf16", "wmma.m16n16k16.f32.f16.f16"),
    standard=lambda case: case.atom.rounding == "rn" and (case.atom.family != "fma" or case.atom not in PLAIN),
)
def test_every_atom(device, rng, case):
    gemm.check_gemm(device, rng, case.kernel, case.inputs)


@cases(
    lambda atom, k: gemm.cooperative(atom, f"128x128x{k}", orders="ccc", tile=f"128x128x{max(k, atom.k)}"),
    atom=[ATOMS["mma.m16n8k16.f32.f16.f16"], ATOMS["mma.m16n8k32.s32.s8.s8"], *PLAIN],
    k=(16, 64),
    smoke=lambda case: case.k == 16 and case.atom.lanes >= 16 and (case.atom.a is F16 or case.atom.family == "mma"),
    standard=lambda case: case.atom.a is F16 or (case.atom.a is S8 and case.atom.lanes >= 16),
)
def test_one_tile(device, rng, case):
    """One group and one step. A K below the atom's is padded with zeros."""
    gemm.check_gemm(device, rng, case.kernel, "exact")


@cases(
    lambda atom, n: gemm.cooperative(atom, f"{n}x{n}x{n}", "4x2", shared="swizzled", stages=2, tile="64x64x32"),
    atom=[ATOMS["mma.m16n8k16.f32.f16.f16"], ATOMS["mma.m16n8k32.s32.s8.s8"], *(a for a in FMA if a.a is F32)],
    n=(256, 1024),
    standard=lambda case: case.atom.lanes == 32 or (case.n, case.atom.lanes) == (256, 64),
)
def test_grid(device, rng, case):
    gemm.check_gemm(device, rng, case.kernel, "exact")


@cases(
    lambda atom, tile: gemm.cooperative(atom, tile, tile=tile),
    atom=[atom for atom in FMA if atom.a is F16 and atom.lanes >= 32],
    tile=[*(f"32x32x{8 * kib}" for kib in SHARED_LIMITS_KIB), "512x512x256"],
    smoke=lambda case: case.tile == "512x512x256",
    standard=lambda case: case.atom.lanes == 32 or case.tile == "32x32x512",
)
def test_shared_memory_limit(device, rng, case):
    """A tile that fits exactly runs. One that is too large, as the last is everywhere, skips before it is compiled."""
    gemm.check_gemm(device, rng, case.kernel, "exact")
