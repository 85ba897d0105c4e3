"""`run_case` by itself, with no pytest between it and its caller."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from lanewise import Kernel, Out, assert_exact
from lanewise.build.options import DeviceOptions
from lanewise.execute.discovery import connect
from lanewise.execute.run import CaseSpec, run_case
from lanewise.model.capabilities import Needs
from lanewise.model.errors import Kind
from lanewise.results.records import Execution, Status

COUNT = Kernel(
    "k", cuda='extern "C" __global__ void k(int* y) { y[threadIdx.x] = threadIdx.x + OFF; }', options="-DOFF=0"
)
RIGHT = np.arange(32, dtype=np.int32)


@pytest.fixture(scope="module")
def session(need):
    need("host:32")
    with closing(connect("host:32", DeviceOptions())) as opened:
        yield opened


def counted(device):
    return device.launch(COUNT, Out(32, np.int32), threads=32)[0]


def run(session, body, *alone_with, **spec):
    return run_case(CaseSpec("case", "host:32", **spec), session, body, alone_with or None).result


def test_a_pass_counts_what_it_compared_even_in_another_thread(session):
    def body(device):
        with ThreadPoolExecutor(1) as other:
            other.submit(assert_exact, y := counted(device), RIGHT).result()
        assert_exact(y[:4] + 1, RIGHT[1:5])

    results = [run(session, body) for _ in range(2)]
    assert {(each.status, each.execution, each.compared) for each in results} == {(Status.PASS, Execution.EMULATED, 36)}


def test_one_changed_option_changes_the_result(session):
    result = run(session, lambda device: assert_exact(counted(device), RIGHT), "-UOFF", "-DOFF=1")
    assert (result.status, result.kind, result.wrong) == (Status.FAIL, Kind.MISMATCH, 32)


def test_the_gate_comes_before_the_body_and_an_exception_is_never_a_skip(session):
    gated = run(session, lambda device: 1 / 0, needs=[Needs(sub_group_size=64)])
    assert (gated.status, gated.reason) == (Status.SKIP, "needs sub-group size 64; the device offers 32")
    assert run(session, lambda device: 1 / 0).kind is Kind.ERROR


def test_a_built_in_case_cannot_pass_on_nothing(session):
    assert run(session, lambda device: None, built_in=True).kind is Kind.ERROR


def test_it_imports_no_pytest():
    script = "import sys, lanewise.execute.triage, lanewise.replay.run; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
