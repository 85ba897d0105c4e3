"""A matrix product in Triton. Only the compiler's process imports this file."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, n, depth, BLOCK: tl.constexpr):  # noqa: N803 (as Triton's users spell a constant)
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, depth, BLOCK):
        steps = start + tl.arange(0, BLOCK)
        left = tl.load(a + rows[:, None] * depth + steps[None, :])
        right = tl.load(b + steps[:, None] * n + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total)
