"""Sources keep their libraries, their standard headers and their host code."""

import shutil
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[3] / "samples"
STANDARD = """
from pathlib import Path
import numpy as np
from lanewise import Kernel, Out, assert_exact

KERNEL = Kernel("standard", cuda=Path("standard_headers.cu"), hip=Path("standard_headers.cu"))

def test_standard(device):
    (y,) = device.launch(KERNEL, np.float32([16, -3]), Out(5, np.float32), threads=1)
    assert_exact(y[1:], np.float32([-np.inf, 1, np.pi, 16]))
"""


@pytest.fixture
def files(project):
    for source in SAMPLES.glob("*.cu"):
        shutil.copy(source, project.folder)
    return project.write("test_standard.py", STANDARD), project.sample("real_files")


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc", "clang"])
@pytest.mark.parametrize("where", [("build", "--target", "sm_90"), ("run", "--device", "cuda")], ids=["build", "gpu"])
def test_for_nvidia(project, files, need, lacking, compiler, where):
    command, *options = where
    if command == "run":
        need("cuda")
    run = project.run(*files, *options, "--compiler", compiler, command=command)
    if run.code == 6:
        lacking(run.output)
    failed = {name: case["detail"].partition("\n")[0] for name, case in run.cases.items() if case["status"] != "pass"}
    assert (len(run.cases), list(failed)) == (3, ["test_whole_program"] * (compiler == "nvrtc")), run.output
    assert all("--compiler nvcc" in summary for summary in failed.values())


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc", "clang"])
def test_a_missing_header_of_the_toolkit_names_its_package(project, lacking, compiler):
    # A real header, such as cublas_v2.h, would be found on a machine that has the whole toolkit.
    tests = """
    import pytest
    from lanewise import Kernel

    KERNELS = [Kernel("k", cuda=f"#include <{name}>\\n__global__ void k() {{}}") for name in ("nvtx3/no.h", "no.h")]

    @pytest.mark.parametrize("kernel", KERNELS, ids=["toolkit", "own"])
    def test_k(device, kernel): pass
    """
    run = project.run(project.write("test_k.py", tests), "--target", "sm_90", "--compiler", compiler, command="build")
    if run.code == 6:
        lacking(run.output)
    toolkit, own = (run.cases[f"test_k[{name}]"]["detail"].partition("\n")[0] for name in ("toolkit", "own"))
    assert "extras do not contain nvtx3/no.h; install nvidia-nvtx, or nvidia-nvtx-cu12 for CUDA 12" in toolkit
    assert ("no.h" in own, "install" in own) == (True, False)


@pytest.mark.parametrize("compiler", ["hiprtc", "clang"])
def test_the_standard_headers_give_the_right_values_on_amd(project, files, need, compiler):
    need("sim:gfx942")
    run = project.run(files[0], "--device", "sim:gfx942", "--compiler", compiler)
    assert (run.code, run.cases["test_standard"]["execution"]) == (0, "simulated"), run.output


def test_a_whole_program_has_its_kernel_run_on_the_host(project, files, host):
    run = project.run(f"{files[1]}::test_whole_program", "--device", "host:32")
    assert (run.code, len(run.cases)) == (0, 1), run.output
