"""The cooperative GEMM on AMD's matrix instructions: every atom, and the kernel's options pairwise.

The blocks of a multi-block MFMA lie side by side, on the same A. On the host devices the builtins are imitated.

Not assumed: the order or rounding of the additions, except by a chip's model; the contents of shared memory, of the
gaps between a matrix's lines, or of C where beta is 0.
"""

from lanewise.cases import cases, pairwise
from lanewise.kernels import gemm
from lanewise.kernels.atoms import AMD, ATOMS
from lanewise.kernels.atoms.amd import is_representative
from lanewise.suites.gemm.test_cooperative import AXES, INPUTS

# A device has only one architecture's atoms, so each set covers the pairs by itself. The first of each is for f16.
# FNUZ is left out: the load transform flips sign bits, which makes its zero a NaN.
SETS = [
    [ATOMS[f"{arch}.{name}"] for name in names.split()]
    for arch, names in {
        "gfx90a": "mfma_f32_16x16x16f16 mfma_f32_16x16x4bf16_1k mfma_i32_32x32x8i8 mfma_f64_16x16x4f64",
        "gfx942": "mfma_f32_32x32x8_f16 mfma_f32_16x16x8_xf32 mfma_i32_16x16x32_i8 mfma_f64_4x4x4_4b_f64",
        "gfx950": "mfma_f32_16x16x32_f16 mfma_i32_32x32x32_i8 mfma_f32_16x16x128_f8f6f4.e2m3.e5m2",
        "gfx1100": "wmma_f32_16x16x16_f16 wmma_f32_16x16x16_bf16 wmma_i32_16x16x16_iu8.u8.s8",
        "gfx1201": "wmma_f32_16x16x16_f16 wmma_f32_16x16x16_fp8_bf8 wmma_i32_16x16x32_iu4.s4.u4",
    }.items()
]
HALVES = [atoms[0] for atoms in SETS]


def ragged_shape(atom):
    """Room for all the blocks of a multi-block atom, and for more than one step along k."""
    return f"88x{140 if atom.blocks > 1 else 20}x{140 if atom.k > 64 else 76}"


@cases(
    gemm.cooperative,
    points=[point for atoms in SETS for point in pairwise(atom=atoms, **AXES)],
    **INPUTS,
    standard=lambda case: case.atom in HALVES,
)
def test_pairwise(device, rng, case):
    gemm.check_gemm(device, rng, case.kernel, case.inputs)


@cases(
    lambda atom: gemm.cooperative(atom, ragged_shape(atom), copy_bits=64, stages=2),
    atom=AMD,
    **INPUTS,
    smoke=lambda case: case.atom in HALVES,
    standard=lambda case: not case.atom.saturates and is_representative(case.atom),
)
def test_every_atom(device, rng, case):
    gemm.check_gemm(device, rng, case.kernel, case.inputs)


@cases(
    lambda atom: gemm.cooperative(atom, "256x256x256", "2x2", shared="swizzled", stages=2, tile="64x64x32"),
    atom=HALVES,
)
def test_grid(device, rng, case):
    gemm.check_gemm(device, rng, case.kernel, "exact")
