"""Launches of triton_kernels.py, right and wrong."""

import numpy as np
import pytest

from lanewise import Kernel, Out, Pointer, assert_exact

FILE, X = "triton_kernels.py", np.arange(1024, dtype=np.int32)
ADD = Kernel("add", triton=f"{FILE}:add", constants={"block": 64, "kind": np.int8, "num_warps": 1, "waves_per_eu": 1})
TOTAL = Kernel("total", triton=f"{FILE}:total", constants={"block": 1024}, signature={"x": "*i32:16", "y": "*i32"})
MISTAKES = {
    "function": Kernel("k", triton=f"{FILE}:totl", signature=[]),
    "constant": Kernel("k", triton=f"{FILE}:total", constants={"block": 8, "num_wraps": 1}, signature="*i32, *i32"),
    "unset": Kernel("k", triton=f"{FILE}:total", signature="*i32, *i32"),
    "size": Kernel("k", triton=f"{FILE}:total", constants={"block": 7}, signature="*i32, *i32"),
}


@pytest.mark.parametrize("bias", [None, np.int32([100])], ids=["none", "bias"])
def test_types_from_the_arguments(device, bias):
    (y,) = device.launch(ADD, Pointer(X, 1), bias, Out(70, np.int32), np.int32(70), groups=2)
    assert_exact(y, (X[1:71] + 3 + (0 if bias is None else 100)).astype(np.int8).astype(np.int32))


def test_signature(device):
    assert_exact(*device.launch(TOTAL, X, Out(1, np.int32)), X.sum(dtype=np.int32))


def test_mismatch(device):
    assert_exact(*device.launch(TOTAL, X, Out(1, np.int32)), np.int32(1))


@pytest.mark.parametrize("x", [Pointer(X, 1), X.astype(np.float32)], ids=["unaligned", "dtype"])
def test_refused(device, x):
    device.launch(TOTAL, x, Out(1, np.int32))


@pytest.mark.parametrize("kernel", MISTAKES.values(), ids=list(MISTAKES))
def test_mistake(device, kernel):
    device.launch(kernel, X, Out(1, np.int32))
