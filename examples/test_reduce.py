"""Two instances of a template, from a file that knows nothing of Lanewise."""

from pathlib import Path

import numpy as np
import pytest

from lanewise import Kernel, Out, assert_exact

FILE = Path(__file__).with_name("reduce.cu")
FLOATS = Kernel("demo::reduce<float, 256>", cuda=FILE, hip=FILE)
INTEGERS = Kernel("demo::reduce<int, 64>", cuda=FILE, hip=FILE)


@pytest.mark.parametrize(
    ("kernel", "dtype", "threads"), [(FLOATS, np.float32, 256), (INTEGERS, np.int32, 64)], ids=["float", "int"]
)
def test_reduce(device, rng, kernel, dtype, threads):
    x = rng.integers(-1000, 1000, 3 * threads - 5).astype(dtype)  # whole numbers, so that any order of sums is exact
    (sums,) = device.launch(kernel, x, Out(3, dtype), np.uint32(x.size), groups=3, threads=threads)
    assert_exact(sums, np.add.reduceat(x, np.arange(0, x.size, threads), dtype=dtype))
