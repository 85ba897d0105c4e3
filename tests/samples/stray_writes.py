"""Kernels that are right but for one write far from their buffers, and after each a good one."""

import numpy as np
import pytest

from lanewise import Kernel, Out, assert_exact

X = np.arange(32, dtype=np.int32)
LARGE = 1 << 20  # elements
MIB = 1 << 18


def kernel(statement):
    def text(head, space, thread):
        parameters = f"{space} const int* x, {space} int* y, {space} int* z, int at"
        return f"{head} void k({parameters}) {{ int i = {thread}; {statement} y[i] = x[i]; z[i] = x[i]; }}"

    return Kernel(
        "k", cuda=text('extern "C" __global__', "", "threadIdx.x"), opencl=text("kernel", "global", "get_local_id(0)")
    )


STRAY, COPY = kernel("if (at && !i) y[at] = 7;"), kernel("if (!i) y[at] = z[at];")
STRAYS = {
    "16KiB_past": (STRAY, 32 + 4096),  # in the next output, were that right behind
    "40KB_before": (STRAY, -10_000),
    "1MiB_past": (STRAY, MIB),
    "63MiB_past": (STRAY, 63 * MIB),
    "63MiB_before": (STRAY, -63 * MIB),
    "copied_from_past_another": (COPY, 2 * MIB // 8),
}


def check(device, launched, at, spare=LARGE):
    y, z = device.launch(launched, X, Out(32, np.int32), Out(spare, np.int32), np.int32(at), threads=32)
    assert_exact(y, X)
    assert_exact(z[:32], X)


@pytest.mark.parametrize("step", ["bad", "good"])
@pytest.mark.parametrize("stray", STRAYS)
def test_stray(device, stray, step):
    launched, at = STRAYS[stray] if step == "bad" else (STRAY, 0)
    check(device, launched, at, 32 if launched is COPY else LARGE)


def test_a_smaller_launch_after_a_larger(device):
    for spare in (LARGE, 32, 16 * LARGE, 32, LARGE // 4):
        check(device, STRAY, 0, spare)
