"""Large buffers: the time that copying them takes, the memory that a failure takes, and the limit."""

import tracemalloc

import numpy as np
import pytest

from lanewise import assert_exact, assert_within
from lanewise.model.errors import Failure

LARGE = """
import numpy as np
from lanewise import Kernel, Out, assert_exact

FIRST = Kernel(
    "k", cuda='extern "C" __global__ void k(int* y) { y[0] = 1; }', opencl="kernel void k(global int* y) { y[0] = 1; }"
)

def test_beyond_any_machine(device):
    device.launch(FIRST, Out(1 << 44, np.int32), threads=1)

def test_slow_to_copy(device):
    (y,) = device.launch(FIRST, Out(1 << 27, np.int32), threads=1)
    assert_exact(y[:1], np.int32(1))
"""


@pytest.fixture(scope="module", params=["host:32", "sycl:cpu", "cuda"])
def large(request, shared_project, need):
    need(request.param)
    return shared_project.run(shared_project.write("test_l.py", LARGE), "--device", request.param, "--timeout", "0.25")


def test_copying_does_not_count_against_the_deadline(large):
    case = large.cases["test_slow_to_copy"]
    assert (case["status"], case["seconds"] > 0.25) == ("pass", True), large.output


def test_a_launch_that_cannot_fit_is_refused_with_the_limit(large):
    case = large.cases["test_beyond_any_machine"]
    assert case["kind"] == "launch"
    assert "take 67,108,864 MiB, but the limit is" in case["detail"]


@pytest.mark.parametrize("shape", [(-1,), (-1, 1), (1, -1), (3, -1, 1000)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("check", [assert_exact, lambda *both: assert_within(*both, 0.5)], ids=["exact", "within"])
def test_explaining_a_mismatch_takes_little_memory(check, dtype, shape):
    actual = np.zeros(6_003_000 // np.dtype(dtype).itemsize // 3000 * 3000, dtype).reshape(shape)
    expected = np.ones_like(actual)
    expected.flat[0] = 0
    tracemalloc.start()
    try:
        with pytest.raises(Failure, match=f"{actual.size - 1} of {actual.size} compared"):
            check(actual, expected)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3 * actual.nbytes


def test_a_large_strided_view_is_judged_element_by_element():
    actual = np.arange(600 * 700, dtype=np.int32).reshape(600, 700).T[::-1]
    expected, where = actual.copy(), np.ones(actual.shape, bool)
    expected[[5, 300, 699], [599, 0, 7]] = -1
    where[300] = False
    with pytest.raises(Failure) as caught:
        assert_exact(actual, expected, where=where)
    headline, first, second, *_ = caught.value.detail.splitlines()
    assert headline == f"2 of {699 * 600} compared elements are wrong"
    assert (first.split(":")[0], second.split(":")[0]) == ("  [5, 599]", "  [699, 7]")


WRONG = """
import resource
import numpy as np
from lanewise import Kernel, Out, assert_exact

FILL = Kernel("k", cuda='extern "C" __global__ void k(int* y) { for (int i = 0; i < 1 << 25; ++i) y[i] = 1; }')
BEFORE = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

def test_wrong(device):
    (y,) = device.launch(FILL, Out(1 << 25, np.int32), threads=1)
    assert_exact(y, np.full(1 << 25, 2, np.int32))

def test_peak():
    assert (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - BEFORE) * 1024 < 4 * 2**27
"""


def test_a_large_failure_with_its_triage_stays_under_four_times_its_buffer(project, host):
    run = project.run(project.write("test_w.py", WRONG), "--device", "host:32")
    case = run.cases["test_wrong"]
    assert (case["wrong"], case["triage"]["fresh_process"]) == (1 << 25, "fails")
    assert "no replay folder: its buffers are over 64 MiB" in case["detail"]
    assert "1 failed, 1 passed" in run.output, run.output
