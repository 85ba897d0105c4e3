"""The shuffles as one would test them without Lanewise: each test compiles its kernel, launches it and compares."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import problem
import pytest

LISTED = json.loads(Path("kernels.json").read_text())
BACKEND, _, SELECTOR = os.environ["DEVICE"].partition(":")


def with_cupy(kernel, arrays):
    import cupy

    with cupy.cuda.Device(int(SELECTOR or 0)):
        buffers = tuple(map(cupy.asarray, arrays))
        cupy.RawKernel(kernel["text"], kernel["entry"])((problem.GROUPS,), (problem.THREADS,), buffers)
        return buffers[-1].get()


@cache
def sycl_queue():
    import dpctl

    return dpctl.SyclQueue(f"opencl:{SELECTOR}")


def with_dpctl(kernel, arrays):
    from dpctl import memory, program

    queue = sycl_queue()
    built = program.create_program_from_source(queue, kernel["text"], "-cl-std=CL3.0")
    buffers = [memory.MemoryUSMDevice(array.nbytes, queue=queue) for array in arrays]
    for buffer, array in zip(buffers, arrays, strict=True):
        buffer.copy_from_host(array.reshape(-1).view(np.uint8))
    queue.submit(built.get_sycl_kernel(kernel["entry"]), buffers, [problem.GROUPS * problem.THREADS], [problem.THREADS])
    return buffers[-1].copy_to_host().view(arrays[-1].dtype).reshape(arrays[-1].shape)


@pytest.mark.parametrize("kernel", LISTED, ids=lambda kernel: kernel["entry"])
def test_shuffle(kernel):
    masks, x, operands = problem.inputs(kernel["dtype"], kernel["operand"])
    y = (with_dpctl if BACKEND == "sycl" else with_cupy)(kernel, [masks, x, operands, np.zeros_like(x)])
    expected, defined = problem.answer(kernel["op"], kernel["operand"], x, clamps=BACKEND == "cuda")
    if y[..., defined].tobytes() != expected[..., defined].tobytes():
        pytest.fail("the shuffle is wrong", pytrace=False)
