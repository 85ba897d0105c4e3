"""Each way in which a case can end on a simulated device."""

import numpy as np
import pytest

from lanewise import Kernel, Out, assert_exact, assert_within

pytestmark = pytest.mark.requires(backend="hip")
X = np.linspace(1.1, 2.9, 64, dtype=np.float32)
RECIPROCAL = "__builtin_amdgcn_rcpf(x[t])"


def kernel(body):
    head = 'extern "C" __global__ void k(const float* x, float* y) { unsigned t = threadIdx.x;'
    return Kernel("k", hip=f"{head} {body} }}")


DOUBLES = kernel("y[t] = x[t] * 2;")
INVERTS = kernel(f"y[t] = {RECIPROCAL};")
INVERTS_HALF = kernel(f"y[t] = t < 32 ? {RECIPROCAL} : x[t];")
STRAYS = kernel("y[t + (1 << 24)] = x[t];")
DOES_NOT_WAIT = kernel(
    'float v; asm volatile("global_load_dword %0, %1, off\\nv_mov_b32 %0, %0" : "=&v"(v) : "v"(x + t)); y[t] = v;'
)
LACKS_AN_OPCODE = kernel('asm volatile("s_rfe_b64 s[0:1]"); y[t] = x[t];')
ENDLESS = kernel("while (*(volatile const float*)x) {} y[t] = 0;")


def run(device, kernel, x=X):
    return device.launch(kernel, x, Out(64, np.float32), threads=64)[0]


def next_up(values):
    return np.nextafter(values, np.float32(np.inf))


def test_right(device):
    assert_exact(run(device, DOUBLES), X * 2)


def test_wrong(device):
    assert_exact(run(device, DOUBLES), next_up(X * 2))


def test_wrong_by_assert(device):
    assert (run(device, DOUBLES) == next_up(X * 2)).all()


def test_inexact(device):
    assert_exact(run(device, INVERTS), next_up(1 / X))


def test_inexact_by_assert(device):
    assert (run(device, INVERTS) == next_up(1 / X)).all()


def test_inexact_input(device):
    assert_exact(run(device, DOUBLES, run(device, INVERTS)), next_up(1 / X) * 2)


def test_inexact_within_a_bound(device):
    assert_within(run(device, INVERTS), next_up(1 / X), 2.0**-22)


def test_partly_inexact(device):
    assert_exact(run(device, INVERTS_HALF), next_up(np.where(np.arange(64) < 32, 1 / X, X)))


def test_stray(device):
    run(device, STRAYS)


def test_no_wait(device):
    run(device, DOES_NOT_WAIT)


def test_gap(device):
    run(device, LACKS_AN_OPCODE)


@pytest.mark.xfail(reason="its values are wrong")
def test_gap_under_xfail(device):
    run(device, LACKS_AN_OPCODE)


def test_endless(device):
    run(device, ENDLESS)
