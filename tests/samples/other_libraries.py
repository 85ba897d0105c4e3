"""Real arrays of PyTorch, CuPy and JAX, where those are installed."""

import ml_dtypes
import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, Pointer, assert_exact

COPY = Kernel(
    "copy", cuda='extern "C" __global__ void copy(const char* x, char* y) { y[threadIdx.x] = x[threadIdx.x]; }'
)
VALUES = np.float32([[0.5, 1, -2], [4, 1.5, 0.25]])
TYPES = ["float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]


def check(device, array, dtype):
    """`array` holds VALUES, transposed."""
    expected = VALUES.T.astype(getattr(ml_dtypes, dtype, dtype))
    (y,) = device.launch(COPY, array, Out((3, 2), expected.dtype), threads=expected.nbytes)
    assert_exact(y, expected)
    assert_exact(y, array)
    (y,) = device.launch(COPY, Pointer(array, 4), InOut(array), threads=2 * expected.itemsize)
    assert_exact(y, expected[[2, 1, 2]])


@pytest.mark.parametrize("place", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", TYPES)
def test_torch(device, place, dtype):
    torch = pytest.importorskip("torch")
    check(device, torch.tensor(VALUES, device=place).to(getattr(torch, dtype)).T, dtype)


def test_a_tensor_with_a_gradient(device):
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match=r"argument 1 is a torch\.Tensor .*detach"):
        check(device, torch.tensor(VALUES.T, requires_grad=True), "float32")


@pytest.mark.parametrize("dtype", TYPES[:3])
def test_cupy(device, dtype):
    cupy = pytest.importorskip("cupy")
    check(device, cupy.asarray(VALUES.astype(getattr(ml_dtypes, dtype, dtype))).T, dtype)


@pytest.mark.parametrize("dtype", TYPES)
def test_jax(device, dtype, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    check(device, jax.device_put(VALUES.T.astype(getattr(ml_dtypes, dtype, dtype))), dtype)
