"""PoCL, which cannot say what sub-group size a kernel was built for, and aborts if it is asked."""

import subprocess
import sys
from pathlib import Path

import pytest

POCL = Path(__file__).parents[4] / ".tools" / "pocl" / "lib" / "libpocl.so.2"
LANES = """
import numpy as np
import pytest
from lanewise import Kernel, Out, assert_exact

SOURCE = "kernel void k(global int* y) { y[get_local_id(0)] = get_sub_group_local_id(); }"
LANES = Kernel("k", opencl=f"__attribute__((intel_reqd_sub_group_size(8))) {SOURCE}", sub_group_size=8)

@pytest.mark.parametrize("size", [8, 16])
def test_lanes(device, size):
    assert_exact(*device.launch(LANES, Out(32, np.int32), threads=32), np.arange(32, dtype=np.int32) % size)
"""


@pytest.fixture
def on_pocl(project, need, lacking):
    need("sycl:cpu")
    if not POCL.exists():
        lacking("needs ci/install-pocl")
    project.environment |= {"OCL_ICD_FILENAMES": str(POCL), "POCL_CACHE_DIR": str(project.folder / "pocl")}
    return project.run(project.write("test_k.py", LANES), "--device", "sycl:1")


def test_a_kernel_with_a_sub_group_size_runs_and_replays(project, on_pocl):
    (device,) = on_pocl.lines[0]["devices"]
    assert (device["compiler"]["name"], device["sub_group_sizes"]) == ("pocl", [1, 2, 4, 8, 16, 32, 64])
    right, wrong = on_pocl.cases.values()
    assert (right["status"], wrong.get("kind")) == ("pass", "mismatch"), on_pocl.output
    script = project.folder / "out1" / wrong["replay"] / "replay.py"
    done = subprocess.run([sys.executable, script], env=project.environment, capture_output=True, text=True)
    assert (done.returncode, "16 of 32" in done.stdout) == (1, True), done.stdout + done.stderr
