"""The shuffles as a user of Lanewise writes them: a Kernel for each text, and one parametrized test."""

import json
import os
from pathlib import Path

import problem
import pytest

from lanewise import Kernel, Out, assert_exact

DIALECT = "opencl" if os.environ["DEVICE"].startswith("sycl") else "cuda"
CASES = [
    pytest.param(Kernel(each["entry"], sub_group_size=problem.LANES, **{DIALECT: each["text"]}), each, id=each["entry"])
    for each in json.loads(Path("kernels.json").read_text())
]


@pytest.mark.parametrize(("kernel", "case"), CASES)
def test_shuffle(device, kernel, case):
    masks, x, operands = problem.inputs(case["dtype"], case["operand"])
    (y,) = device.launch(
        kernel, masks, x, operands, Out(x.shape, x.dtype), groups=problem.GROUPS, threads=problem.THREADS
    )
    expected, defined = problem.answer(case["op"], case["operand"], x, clamps=DIALECT == "cuda")
    assert_exact(y, expected, where=defined)
