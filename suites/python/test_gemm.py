"""D = alpha A B + beta C in numba-cuda and numba-dpex: a group stages tiles in shared memory, and multiplies them.

Exact inputs must give the exact answer, and others one within the derived bound.

Not assumed: the contents of shared memory; nor whether the compiler fuses a product with its sum.
"""

import numpy as np

from lanewise import Out, assert_within
from lanewise.cases import cases
from lanewise.kernels import python
from lanewise.kernels.atoms import FMA
from lanewise.kernels.inputs.matrices import Problem, exact, ordinary, suits
from lanewise.kernels.judge import judge_gemm
from lanewise.kernels.python import GEMM_SIDE
from lanewise.kernels.types import F16, F32, F64, S8
from lanewise.oracles import mma_bound
from lanewise.oracles.gemm import Epilogue

ATOMS = {atom.a: atom for atom in FMA}
EPILOGUE = Epilogue(alpha=2, beta=-3)


@cases(
    lambda type, tile, depth: python.gemm(ATOMS[type], tile, depth),
    points=[{"tile": 16, "depth": 16}, {"tile": 32, "depth": 8}, {"tile": 64, "depth": 16}],
    type=(F16, F32, F64, S8),
    shape=("128x128x16", "64x64x64", "67x13x11", "100x72x150", "1x33x1"),
    inputs=("exact", "ordinary"),
    where=lambda case: suits(case.inputs, ATOMS[case.type]),
    smoke=lambda case: (case.tile, case.type, case.inputs) == (32, F32, "exact") and "128" in case.shape,
)
def test_cooperative(device, rng, case):
    atom, (m, n, k) = ATOMS[case.type], map(int, case.shape.split("x"))
    problem = Problem(rng, atom, m, n, k)
    a, b, c = exact(problem, spare_bits=2) if case.inputs == "exact" else ordinary(problem)
    scalars = c.dtype.type(EPILOGUE.alpha), c.dtype.type(EPILOGUE.beta)
    groups, threads = (-(-m // case.tile), -(-n // case.tile)), (GEMM_SIDE, GEMM_SIDE)
    (d,) = device.launch(case.kernel, a, b, c, Out(c.shape, c.dtype), *scalars, groups=groups, threads=threads)
    if case.inputs == "exact":
        judge_gemm(atom, device.target, case.inputs, (a, b, c), EPILOGUE, d)
    else:
        expected, bound, where = EPILOGUE.bounded(mma_bound(a, b, np.zeros_like(c), tf32=False), c)
        assert_within(d, expected, bound, where=where)
