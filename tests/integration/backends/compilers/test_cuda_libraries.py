"""CUTLASS's headers come with its extra, under every CUDA compiler, and results say which libraries a run had."""

from importlib import metadata

import pytest

from lanewise.backends import libraries
from lanewise.backends.compilers import cuda_libraries

USER = """
from lanewise import Kernel

WARP = Kernel("k", cuda="#include <cutlass/cutlass.h>\\n__global__ void k(int* y) { *y = cutlass::NumThreadsPerWarp; }")

def test_warp(device): device.launch(WARP, threads=1)
"""


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc", "clang"])
def test_a_kernel_includes_cutlass_with_no_option(project, lacking, compiler):
    if not libraries.in_wheel("nvidia-cutlass", "METADATA"):
        lacking("the cutlass extra is not installed")
    built = project.run(
        project.write("test_user.py", USER), "--target", "sm_90", "--compiler", compiler, command="build"
    )
    if built.code == 6:
        lacking(built.output)
    found = built.lines[0]["devices"][0]["compiler"]["libraries"]
    assert (built.code, sorted(found)) == (0, ["cccl", "cutlass"]), built.output
    assert found["cutlass"] == metadata.version("nvidia-cutlass")


def test_cccl_counts_only_beside_the_toolkits_other_headers(tmp_path):
    headers = {"cub/version.cuh": "#define CUB_VERSION 200802 // a remark", "cooperative_groups.h": "", "crt/mma.h": ""}
    found = []
    for name, text in headers.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        found.append(cuda_libraries.versions([tmp_path]).get("cccl"))
    assert found == [None, None, "2.8.2"]
