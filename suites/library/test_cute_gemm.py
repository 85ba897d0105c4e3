"""CuTe's matrix products: each `mma.sync` atom that it has, `cooperative_gemm`, and `wgmma` from its own layouts.

Exact inputs must give the exact answer, and others one within the derived bound and, where the atom has a model,
its very bits. So CuTe must visit k in order.

Not assumed: any of CuTe's layouts, since the oracle sees only matrices; nor whether the compiler fuses the last
multiplication and addition, since alpha and beta are powers of two.
"""

from lanewise.cases import cases, never, pairwise
from lanewise.kernels.atoms import ATOMS
from lanewise.kernels.inputs.matrices import suits
from lanewise.kernels.judge import judge_gemm
from lanewise.kernels.library import cute
from lanewise.kernels.mma import chip
from lanewise.oracles.gemm import Epilogue

HALVES = ATOMS["mma.m16n8k16.f32.f16.f16"]
COOPERATING = [
    HALVES,
    ATOMS["mma.m16n8k8.f16.f16.f16"],
    ATOMS["mma.m16n8k16.f32.bf16.bf16"],
    ATOMS["mma.m16n8k8.f32.tf32.tf32"],
    ATOMS["mma.m8n8k4.f64.f64.f64"],
    ATOMS["mma.m16n8k32.s32.s8.s8"],
]
INPUTS = {"inputs": ("exact", "ordinary"), "where": lambda case: suits(case.inputs, case.atom)}
SCALES = {"1,0": (1, 0), "1,1": (1, 1), "2,-1": (2, -1)}  # alpha and beta


def check_product(device, rng, case):
    operands = case.kernel.operands(rng, case.inputs)
    judge_gemm(case.atom, chip(device), case.inputs, operands, None, case.kernel.multiply(device, operands))


def check_cooperative(device, rng, case, transform="none"):
    operands, scales = cute.scalable_operands(case.kernel, rng, case.inputs), SCALES[case.alpha_beta]
    d = case.kernel.multiply(device, operands, *cute.scalars(operands[2], *scales))
    epilogue = Epilogue(*scales, on_load=transform in ("load", "both"), on_store=transform in ("store", "both"))
    judge_gemm(case.atom, chip(device), case.inputs, operands, epilogue, d)


@cases(
    cute.mma_atom,
    atom=cute.ATOMS,
    inputs=("exact", "at_the_limits", "ordinary"),
    where=lambda case: suits(case.inputs, case.atom),
    standard=lambda case: case.atom.name == "mma.m16n8k8.f32.f16.f16",
)
def test_mma_atom(device, rng, case):
    check_product(device, rng, case)


@cases(
    cute.cooperative_gemm,
    points=pairwise(
        atom=COOPERATING,
        shape=("32x32x32", "40x20x12", "29x13x43"),  # the tiles divide only the first
        tiling=("1x1", "2x2", "2x1"),
        orders=("rcr", "crc", "rrc"),
        shared=("plain", "padded"),
        transform=("none", "both"),
    ),
    alpha_beta=SCALES,
    **INPUTS,
    standard=lambda case: (case.atom, case.shape, case.alpha_beta) == (HALVES, "29x13x43", "2,-1"),
)
def test_cooperative_gemm(device, rng, case):
    check_cooperative(device, rng, case, case.transform)


@cases(
    cute.cooperative_gemm,
    points=pairwise(atom=COOPERATING[:2], shared=("swizzled", "ldmatrix"), orders=("rcr", "crr")),
    shape=("64x64x64",),
    alpha_beta=("2,-1",),
    **INPUTS,
    standard=never,
)
def test_cooperative_gemm_swizzled(device, rng, case):
    check_cooperative(device, rng, case)


@cases(
    cute.warpgroup_gemm,
    points=[
        {"atom": ATOMS[f"wgmma.{name}"], "swizzle": swizzle, "major": major}
        for name, swizzle, major in [
            ("m64n64k16.f32.f16.f16.ss", 128, "K"),
            ("m64n64k16.f32.f16.f16.ss", 128, "MN"),
            ("m64n32k16.f16.f16.f16.ss", 64, "MN"),
            ("m64n128k16.f32.bf16.bf16.rs", 0, "MN"),
            ("m64n16k16.f32.bf16.bf16.ss", 32, "K"),
            ("m64n32k8.f32.tf32.tf32.ss", 64, "K"),
            ("m64n64k32.f32.e4m3.e5m2.rs", 128, "K"),
            ("m64n96k32.s32.s8.u8.ss", 0, "K"),
        ]
    ],
    **INPUTS,
    standard=never,
)
def test_wgmma(device, rng, case):
    check_product(device, rng, case)
