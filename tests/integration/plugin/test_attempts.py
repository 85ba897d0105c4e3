"""What is left of an attempt at a case once it has ended."""

HELD = """
import gc
import weakref

import numpy as np
import pytest
from lanewise import Kernel, Out, assert_exact

SOURCE = 'extern "C" __global__ void k(int* y, const int* x) { y[0] = x[0]; }'
INPUTS = []
gc.disable()

@pytest.mark.parametrize("n", range(2))
def test_held(device, n):
    with open("held.log", "a") as log:
        print(sum(each() is not None for each in INPUTS), file=log)
    INPUTS.append(weakref.ref(x := np.ones(1, np.int32)))
    assert_exact(*device.launch(Kernel("k", cuda=SOURCE), Out(1, np.int32), x, threads=1), x)

def test_skips(device):
    device.launch(Kernel("k", cuda=SOURCE, sub_group_size=64), threads=64)
"""


def test_the_arrays_of_passes_are_freed_without_the_garbage_collector(project, host):
    run = project.run(project.write("test_h.py", HELD), "--device", "host:32", "--repeat", "5", "-k", "test_held")
    assert run.code == 0, run.output
    # Only the first run of a case and the latest are kept, and only until the case ends.
    assert (project.folder / "held.log").read_text().split() == ["0", "1", "2", "2", "2"] * 2


def test_a_launch_skips_at_the_test_s_own_line(project, host):
    run = project.run(project.write("test_h.py", HELD), "--device", "host:32", "-rs", "-k", "test_skips")
    assert "test_h.py:21: needs sub-group size 64" in run.output
