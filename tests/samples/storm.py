"""Bad kernels by the hundred, with a good one after each."""

import numpy as np
import pytest
from test_faults import FAULTS, GOOD, X

from lanewise import Out, assert_exact

# Hangs are the fewest, since each costs a deadline.
MIX = ["trap", "past_the_end", "wild_write", "before_the_start", "into_an_input"] * 2 + ["hang"]


@pytest.mark.parametrize("step", ["bad", "good"])
@pytest.mark.parametrize("fault", [f"{n}:{MIX[n % len(MIX)]}" for n in range(100)])
def test_storm(device, fault, step):
    kernel = FAULTS[fault.partition(":")[2]][0] if step == "bad" else GOOD
    assert_exact(*device.launch(kernel, X, Out(32, np.int32), threads=32), X)
