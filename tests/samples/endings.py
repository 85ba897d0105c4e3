"""Cases in the manner of the built-in suites, one for each way in which a body can end."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import warp
from lanewise.kernels.types import S32

ENDINGS = ("wrong", "right", "gated", "raises", "skips", "xfails", "exits", "idle", "wrong_once", "right_again")
RAN = []


@cases(
    lambda ending: warp.shuffle("xor", S32, 64 if ending == "gated" else 32, constant=1),
    ending=ENDINGS,
    smoke=lambda case: True,
)
def test_ends(device, rng, case):
    RAN.append(ending := case.ending)
    x = rng.integers(0, 1 << 20, 32, np.int32)
    with Path("bodies.log").open("a") as log:
        print("in a phase" if "PYTEST_CURRENT_TEST" in os.environ else "directly", file=log)
    print(f"said by {ending}")
    if ending == "raises":
        raise ValueError(x[0])
    if ending in ("skips", "xfails"):
        (pytest.skip if ending == "skips" else pytest.xfail)("its own reason")
    if ending == "exits":
        sys.exit(0)
    if ending != "idle":
        (y,) = device.launch(case.kernel, np.zeros(1, np.uint64), x, x, Out(32, np.int32), threads=32)
        wrong = ending == "wrong" or (ending == "wrong_once" and RAN.count(ending) == 1)
        assert_exact(y, x if wrong else x[np.arange(32) ^ 1])
