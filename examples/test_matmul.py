"""A Triton kernel, on an NVIDIA or AMD GPU or on the simulator. It needs the `triton` extra, and no torch."""

import numpy as np

from lanewise import Kernel, Out, assert_exact

MATMUL = Kernel(
    "matmul",
    triton="matmul.py:matmul",
    constants={"BLOCK": 32, "num_warps": 4},
    signature=["*fp16:16", "*fp16:16", "*fp32:16", "i32:16", "i32:16"],  # optional, but `lanewise build` needs it
)


def test_matmul(device, rng):
    # Small whole numbers are exact in any order; on RDNA3, only those of one sign are.
    a, b = (rng.integers(0, 8, shape).astype(np.float16) for shape in ((64, 96), (96, 32)))
    (c,) = device.launch(MATMUL, a, b, Out((64, 32), np.float32), np.int32(32), np.int32(96), groups=(2, 1))
    assert_exact(c, a.astype(np.float32) @ b.astype(np.float32))
