"""Triton kernels in a file that, like most, also needs a framework and a GPU."""

import no_such_framework
import triton
import triton.language as tl

DEVICE = no_such_framework.gpu()
STEP = tl.constexpr(3)


@triton.jit
def stepped(x):
    return x + STEP


@triton.autotune(configs=no_such_framework.configurations(), key=["n"])
@triton.jit
def add(x, bias, y, n, block: tl.constexpr, kind: tl.constexpr = tl.int32):
    at = tl.program_id(0) * block + tl.arange(0, block)
    values = stepped(tl.load(x + at, at < n))
    if bias is not None:
        values += tl.load(bias)
    tl.store(y + at, values.to(kind), at < n)


@triton.jit
def total(x, y, block: tl.constexpr):
    tl.store(y, tl.sum(tl.load(x + tl.arange(0, block))))


add[(1,)](DEVICE.ones(1), None, DEVICE.ones(1), 1)
