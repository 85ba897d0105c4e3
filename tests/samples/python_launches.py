"""A user's tests of Python kernels. test_python_kernels.py writes the kernels, in either dialect."""

import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, Pointer, assert_exact

X = np.arange(64, dtype=np.int32)


def kernel(function, file="kernels.py", **keywords):
    return Kernel(function, numba_cuda=f"{file}:{function}", dpex=f"{file}:{function}", **keywords)


def check(device, kernel, x=X, factor=2):
    (y,) = device.launch(kernel, x, Out(x.shape, x.dtype), groups=2, threads=32)
    assert_exact(y, x * x.dtype.type(factor))


@pytest.mark.parametrize("name", ["right", "undecorated", "wrong", "overrun", "lazy", "mistyped", "absent"])
def test_double(device, name):
    check(device, kernel(name))


def test_each_type_gets_its_own_build(device):
    for dtype in (np.int32, np.float32, np.int8, np.complex64):
        check(device, kernel("right"), X.astype(dtype))


def test_shapes_scalars_and_dimensions(device):
    before, nothing = np.arange(48).reshape(6, 8).T, np.empty((0, 3), np.int16)
    arguments = InOut(before), nothing, np.array([2**40]), np.uint32(200), np.float32(0.25)
    (y,) = device.launch(kernel("grid"), *arguments, groups=(2, 2), threads=(4, 3))
    assert_exact(y, before + 100 * np.arange(8)[:, None] + 3 + 2**40 + 50)


def test_offsets(device):
    (y,) = device.launch(kernel("count"), Pointer(InOut(np.tile(X, (2, 1))), 64), threads=64)
    assert_exact(y, np.stack([X, X + 1]))


def test_cooperative(device):
    _, y = device.launch(kernel("swap"), InOut(X), Out(64, np.int32), groups=2, threads=32, cooperative=True)
    assert_exact(y, X[::-1] + 1)


def test_a_null_pointer(device):
    device.launch(kernel("count"), None, threads=64)


def test_a_kernel_runs_once(device):
    (y,) = device.launch(kernel("count"), InOut(X), threads=64)
    assert_exact(y, X + 1)


def test_two_folders_keep_their_own_modules(device):
    for file, factor in (("kernels.py", 2), ("other/kernels.py", 3), ("kernels.py", 2)):
        check(device, kernel("right", file), X.astype(np.int64), factor)


def test_unoptimised(device):
    check(device, kernel("right", options=["-O0"]))


def test_strange_option(device):
    check(device, kernel("right", options=["--use_fast_math"]))


@pytest.mark.parametrize("file", ["nowhere.py", "unparsable.py"])
def test_file(device, file):
    check(device, kernel("right", file))


def test_too_few_arguments(device):
    device.launch(kernel("right"), X, threads=1)


def test_a_narrow_scalar(device):
    (y,) = device.launch(kernel("fill"), np.int8(-3), Out(1, np.int32), threads=1)
    assert_exact(y, np.array([-3], np.int32))


def test_too_much_shared_memory(device):
    check(device, kernel("greedy"))
