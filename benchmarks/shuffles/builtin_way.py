"""The shuffles as a suite of Lanewise's."""

import json
from pathlib import Path

import problem

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import types, warp

LISTED = json.loads(Path("kernels.json").read_text())


@cases(
    lambda op, type, operand: warp.shuffle(op, getattr(types, type.upper()), problem.LANES, constant=operand),
    points=[{name: kernel[name] for name in ("op", "type", "operand")} for kernel in LISTED],
    smoke=lambda case: True,
)
def test_shuffle(device, case):
    masks, x, operands = problem.inputs(case.kernel.parameters["type"].dtype, case.operand)
    (y,) = device.launch(
        case.kernel, masks, x, operands, Out(x.shape, x.dtype), groups=problem.GROUPS, threads=problem.THREADS
    )
    expected, defined = problem.answer(case.op, case.operand, x, clamps=warp.shuffles_clamp(device))
    assert_exact(y, expected, where=defined)
