"""A base-2 softmax along the rows of a product that stays in its accumulator fragments, as in attention.

The scores and each row's peak are exact. The shares are within a bound that follows from the dialects' limits.
RDNA3 misses exact sums, so there all this is judged twice: against a bound on the scores, and against its model's.

Not assumed: that exp2 or division rounds correctly; the order of a sum; or that subnormals are kept, so none arises.
"""

import numpy as np

from lanewise import Out
from lanewise.cases import cases
from lanewise.execute.compare import check_bound
from lanewise.kernels import composed_atoms, mma
from lanewise.kernels.atoms import ATOMS, FMA
from lanewise.kernels.composed_atoms import PROBLEMS, SOFTMAX_TILES
from lanewise.kernels.inputs.idioms import whole_numbers
from lanewise.kernels.judge import exact_sums
from lanewise.kernels.template import LEVELS
from lanewise.kernels.types import F32
from lanewise.model.errors import Kind

NAMES = (
    *("mma.m16n8k8.f32.f16.f16", "mma.m16n8k16.f32.bf16.bf16", "mma.m16n8k8.f32.tf32.tf32"),
    *("gfx90a.mfma_f32_16x16x16f16", "gfx942.mfma_f32_16x16x16_f16", "gfx942.mfma_f32_32x32x8_bf16"),
    *("gfx1100.wmma_f32_16x16x16_f16", "gfx1201.wmma_f32_16x16x16_bf16"),
    *("dpas.m4n16k16.f32.f16.f16", "dpas.m4n8k16.f32.bf16.bf16"),
)
MOST, SCALE = 4, np.float32(1 / 8)  # so with k up to 16, scores lie within 32 of 0, and no share is under 2^-70
SUBTRACTION_ERROR = 2.0**-18  # half an ULP of a difference under 128
# OpenCL C, "Relative Error as ULPs". CUDA's and HIP's limits are tighter.
EXP2_ULPS, DIVISION_ULPS = 3, 2.5


def relative_bound(columns):
    """A share divides one exp2 by a sum of them. Those are positive, so each addition costs it half an ULP at most."""
    error = (2 * EXP2_ULPS + DIVISION_ULPS + (columns - 1) / 2) * 2.0**-23
    return error / (1 - error)


def check_softmax(peaks, shares, scores, bound_of_sums, kind):
    """With no bound, the float32 `scores` are the very ones that the kernel had."""
    peak = scores.max(-1, keepdims=True)
    powers = np.exp2((scores - peak).astype(np.float64))
    expected, relative, slack = powers / powers.sum(-1, keepdims=True), relative_bound(scores.shape[-1]), 0
    if bound_of_sums is not None:
        slack = bound_of_sums.max(-1, keepdims=True) * SCALE
        # Taking off the peak then rounds too, and a power may be too high while the sum of them is too low.
        relative = (1 + relative) * np.exp2(2 * (slack + SUBTRACTION_ERROR)) - 1
    check_bound(peaks, peak, slack, kind=kind)  # a zero may have either sign
    check_bound(shares, expected, expected * relative, kind=kind)


@cases(
    composed_atoms.softmax,
    atom=[*(ATOMS[name] for name in NAMES), *(atom for atom in FMA if atom.a is F32)],
    masking=("none", "causal"),
    level=LEVELS,
    smoke=lambda case: case.atom.a.name == "f16" and (case.masking, case.level) == ("causal", "default"),
    standard=lambda case: case.level == "default" or (case.masking == "causal" and case.atom.a.name in ("f16", "f32")),
)
def test_softmax(device, rng, case):
    atom, columns = case.atom, SOFTMAX_TILES * case.atom.n
    q = whole_numbers(rng, atom.a, (PROBLEMS, atom.m, atom.k), MOST)
    k = whole_numbers(rng, atom.b, (PROBLEMS, atom.k, columns), MOST)
    tiles = np.stack(np.split(k, SOFTMAX_TILES, axis=-1), axis=1)
    outputs = Out((PROBLEMS, atom.m, 1), np.float32), Out((PROBLEMS, atom.m, columns), np.float32)
    peaks, shares = composed_atoms.launch(device, case.kernel, atom, q, tiles, *outputs, SCALE)

    sums = exact_sums(mma.chip(device), [(atom, q, k)], np.zeros(shares.shape, np.float32))
    seen = np.tri(atom.m, columns, dtype=bool) | (case.masking == "none")
    check_softmax(peaks, shares, np.where(seen, sums.true * SCALE, -np.inf), sums.bound, Kind.MISMATCH)
    if sums.modelled is not None:
        check_softmax(peaks, shares, np.where(seen, sums.modelled * SCALE, -np.inf), None, Kind.DRIFT)
