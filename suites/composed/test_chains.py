"""Matrix instructions that follow one another on one accumulator, in a straight line and then in a loop.

Not assumed: any order or rounding of the additions, so every partial sum is exact. RDNA3 misses even such sums,
and is held to a bound and to its model.
"""

from lanewise.cases import cases
from lanewise.kernels import composed_atoms
from lanewise.kernels.atoms import ATOMS
from lanewise.kernels.composed_atoms import Chain
from lanewise.kernels.template import LEVELS

UNLIKE = [
    Chain.of("mma.m16n8k16.f32.f16.f16", "mma.m16n8k8.f32.f16.f16"),
    Chain.of("mma.m16n8k16.f32.bf16.bf16", "mma.m16n8k8.f32.tf32.tf32", "mma.m16n8k16.f32.f16.f16"),
    Chain.of("mma.m16n8k32.f32.e4m3.e5m2", "mma.m16n8k16.f32.f16.f16"),
    Chain.of("mma.m16n8k16.f16.f16.f16", "mma.m16n8k8.f16.f16.f16"),
    Chain.of("mma.m16n8k32.s32.s8.s8", "mma.m16n8k16.s32.u8.s8", "mma.m16n8k64.s32.s4.u4"),
    Chain.of("mma.m8n8k16.s32.s8.u8", "mma.m8n8k32.s32.s4.s4", "mma.m8n8k128.s32.b1.b1.xor"),
    Chain.of("mma.m16n8k16.f64.f64.f64", "mma.m16n8k4.f64.f64.f64"),
    Chain.of("gfx90a.mfma_f32_16x16x16f16", "gfx90a.mfma_f32_16x16x8bf16", "gfx90a.mfma_f32_16x16x4f32"),
    Chain.of("gfx942.mfma_f32_16x16x32_fp8_bf8", "gfx942.mfma_f32_16x16x16_f16", "gfx942.mfma_f32_16x16x4_f32"),
    Chain.of("gfx942.mfma_f32_32x32x8_bf16", "gfx942.mfma_f32_32x32x2_f32"),
    Chain.of("gfx1100.wmma_f32_16x16x16_f16", "gfx1100.wmma_f32_16x16x16_bf16"),
    Chain.of("gfx1100.wmma_i32_16x16x16_iu8.s8.u8", "gfx1100.wmma_i32_16x16x16_iu4.u4.s4"),
    Chain.of("gfx1201.wmma_f32_16x16x16_fp8_bf8", "gfx1201.wmma_f32_16x16x16_f16"),
    Chain.of("dpas.m8n16k16.f32.bf16.bf16", "dpas.m8n16k16.f32.f16.f16"),
    Chain.of("dpas.m8n8k32.s32.s8.u8", "dpas.m8n8k64.s32.u4.s4"),
]
ALONE = (
    *("mma.m16n8k8.f32.f16.f16", "mma.m16n8k32.f32.e4m3.e4m3", "mma.m16n8k32.s32.s8.s8", "mma.m16n8k16.f16.f16.f16"),
    *("gfx942.mfma_f32_16x16x16_f16", "gfx1100.wmma_f32_16x16x16_f16"),
    *("dpas.m8n16k16.f32.f16.f16", "dpas.m8n8k32.s32.s8.s8"),
)


@cases(
    composed_atoms.chained,
    chain=UNLIKE,
    level=LEVELS,
    smoke=lambda case: case.level == "default" and case.chain.atoms[0].a.name == "f16",
)
def test_unlike_atoms(device, rng, case):
    """As in llvm/llvm-project#218363."""
    case.kernel.check(device, rng)


@cases(
    composed_atoms.repeated,
    atom=[ATOMS[name] for name in ALONE],
    registers=("same", "apart", "zero", "repeated"),
    level=LEVELS,
    standard=lambda case: case.level == "default" or case.atom.name in ALONE[:2],
)
def test_first_c(device, rng, case):
    """The first C is the accumulator, apart from it, zero, or one register repeated. As in inclusionAI/humming#87."""
    case.kernel.check(device, rng)
