"""A GEMM with ragged M, N and K, built from checked constructs, loads and stores, with B in each order.

It also covers interpretation: 16-bit words taken as bf16, and float32 taken as tf32.

Not assumed: how a tensor core drops the bits beyond tf32's, except by its model; nor what lies between lines.
"""

import numpy as np

from lanewise.cases import cases
from lanewise.kernels import mma, tile
from lanewise.kernels.atoms import ATOMS, FMA
from lanewise.kernels.inputs.matrices import KINDS, Problem, suits
from lanewise.kernels.judge import judge_gemm
from lanewise.kernels.types import BF16, F32, S8, TF32
from lanewise.oracles.gemm import Epilogue

TENSOR_CORES = [
    ATOMS[f"mma.{name}"]
    for name in ("m16n8k8.f32.f16.f16", "m16n8k16.f32.bf16.bf16", "m16n8k8.f32.tf32.tf32", "m8n8k16.s32.s8.s8")
]


@cases(
    tile.RaggedGemm,
    atom=[*TENSOR_CORES, *(atom for atom in FMA if atom.a in (BF16, TF32, F32, S8))],
    order_b=("row", "col", "packed"),
    shape=("37x29x45", "1x1x1", "16x8x70"),
    inputs=("exact", "unrounded"),
    # A packed tile starts on a whole word, which an atom with a K of 1 does not.
    where=lambda case: (
        suits(case.inputs, case.atom) and (case.order_b != "packed" or (case.atom.k > 1 and case.atom.b.bits < 32))
    ),
    smoke=lambda case: (
        case.atom.a is BF16 and case.atom.lanes >= 32 and (case.order_b, case.shape) == ("col", "37x29x45")
    ),
    standard=lambda case: case.atom.lanes >= 16,
)
def test_ragged_gemm(device, rng, case):
    a, b, c = KINDS[case.inputs](Problem(rng, case.atom, *map(int, case.shape.split("x"))))
    constant = c[0, 0] if case.inputs == "exact" else c.dtype.type(0)  # the model's chain starts from zero
    d = case.kernel.multiply(device, a, b, constant)
    judge_gemm(case.atom, mma.chip(device), case.inputs, (a, b, np.full_like(c, constant)), Epilogue(1, 1), d)
