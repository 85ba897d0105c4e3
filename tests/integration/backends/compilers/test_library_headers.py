"""Sources include the toolkit's libraries and the standard headers under the run-time compilers too."""

from pathlib import Path

import pytest

STANDARD = f"""
from pathlib import Path
import numpy as np
from lanewise import Kernel, Out, assert_exact

FILE = Path({str(Path(__file__).parents[3] / "samples" / "standard_headers.cu")!r})
KERNEL = Kernel("standard", cuda=FILE, hip=FILE)

def test_standard(device):
    (y,) = device.launch(KERNEL, np.float32([16, -3]), Out(5, np.float32), threads=1)
    assert_exact(y[1:], np.float32([-np.inf, 1, np.pi, 16]))
"""
LIBRARIES = """
from lanewise import Kernel

LIBRARIES = Kernel("sum", cuda='''
#include <cuda.h>
#include <cooperative_groups.h>
#include <cub/cub.cuh>
#include <mma.h>
extern "C" __global__ void sum(int* x) {
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> unused;
  x[cooperative_groups::this_thread_block().thread_rank()] = cub::BlockReduce<int, 64>().Sum(x[threadIdx.x]);
}''')
HOSTED = Kernel("k", cuda='#include <iostream>\\nextern "C" __global__ void k() {}')

def test_libraries(device): device.launch(LIBRARIES, threads=1)
def test_hosted(device): device.launch(HOSTED, threads=1)
"""


def test_nvrtc_has_them_and_says_what_takes_host_code(project, lacking):
    files = project.write("test_standard.py", STANDARD), project.write("test_libraries.py", LIBRARIES)
    built = project.run(*files, "--target", "sm_90", command="build")
    if built.code == 6:
        lacking(built.output)
    assert [built.cases[name]["status"] for name in ("test_standard", "test_libraries")] == ["pass"] * 2, built.output
    assert "--compiler nvcc" in built.cases["test_hosted"]["detail"].partition("\n")[0]


@pytest.mark.parametrize("compiler", ["hiprtc", "clang"])
def test_the_standard_headers_give_the_right_values_on_amd(project, need, compiler):
    need("sim:gfx942")
    run = project.run(project.write("test_standard.py", STANDARD), "--device", "sim:gfx942", "--compiler", compiler)
    assert (run.code, run.cases["test_standard"]["execution"]) == (0, "simulated"), run.output
