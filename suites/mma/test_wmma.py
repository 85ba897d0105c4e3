"""Every `wmma` that joint_matrix lowers to, with its loads and stores in both orders and with strides.

Not assumed: which lane holds which element, so results are judged in memory; nor what test_mma.py does not.
"""

from itertools import product

from lanewise.cases import cases
from lanewise.kernels import mma
from lanewise.kernels.atoms import WMMA
from lanewise.kernels.inputs.matrices import KINDS, suits

OUTPUTS = 4096
ORDERS = ["".join(orders) for orders in product("rc", repeat=4)]  # row- or column-major A, B, C and D


@cases(
    mma.ThroughMemory,
    atom=WMMA,
    inputs=KINDS,
    where=lambda case: suits(case.inputs, case.atom),
    smoke=lambda case: case.atom.m == case.atom.n and case.atom.c is case.atom.d and case.inputs == "exact",
)
def test_atom(device, rng, case):
    mma.check_atom(device, rng, case.kernel, case.inputs, OUTPUTS if case.atom.a.bits < 64 else OUTPUTS // 8)


@cases(
    mma.ThroughMemory,
    atom=WMMA,
    orders=ORDERS,
    strided=(False, True),
    smoke=lambda case: case.atom.name == "wmma.m8n32k16.f32.f16.f16" and case.orders == "crcc",
    standard=lambda case: case.orders in (("rrcc", "ccrr") if case.strided else ("crrc", "rccr")),
)
def test_load_and_store(device, rng, case):
    mma.check_atom(device, rng, case.kernel, "exact", OUTPUTS // 4)
