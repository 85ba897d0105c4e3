"""A kernel's C++ name works under every compiler, and a wrong one is the test's fault."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HIPCC = Path(os.environ.get("LANEWISE_TESTS_HIPCC") or Path(__file__).parents[3] / ".tools/hipcc/usr")


def require_named(run):
    cases = run.cases
    assert [case["status"] for name, case in cases.items() if "test_right" in name] == ["pass"] * 5, run.output
    wrong = {
        name[11:-1]: (case["kind"], case["detail"].partition("\n")[0])
        for name, case in cases.items()
        if "test_wrong" in name
    }
    kind, summary = wrong.pop("ns::fill<int, 0>")
    assert (kind, "nothing to fill" in summary) == ("compile", True), run.output
    for name, (kind, summary) in wrong.items():
        assert kind == "launch", run.output
        assert ("could mean several" in summary) == (name in ("ns::fill", "twice")), summary
        assert all(each in summary for each in ("ns::fill<typename T, int N>", "twice(float*", "twice(int*", "plain"))


@pytest.mark.parametrize("device", ["host:32", "sim:gfx942", "cuda"])
def test_on_a_device_and_in_its_replay_folder(project, need, device):
    need(device)
    run = project.run(project.sample("names"), "--device", device, "--triage=20")
    require_named(run)
    (failed,) = (case for name, case in run.cases.items() if "test_mismatch" in name)
    assert (failed["kind"], failed["triage"]["optimiser_off"]) == ("mismatch", "fails")
    folder = project.folder / "out1" / failed["replay"]
    assert json.loads((folder / "replay.json").read_text())["name"] == "ns::fill<int, 9>"
    assert subprocess.run([sys.executable, folder / "replay.py"], capture_output=True).returncode == 1
    other = {"host:32": "c++", "sim:gfx942": "clang", "cuda": "nvcc"}[device]
    again = project.lanewise("replay", folder, "--compiler", other)
    assert (again.code, "1 of 1" in again.output) == (1, True), again.output


@pytest.mark.parametrize("chain", ["nvrtc", "nvcc --assembler driver", "clang"])
def test_with_no_gpu(project, lacking, chain):
    built = project.run(project.sample("names"), "--target", "sm_90", "--compiler", *chain.split(), command="build")
    if built.code == 6:
        lacking(built.output)
    require_named(built)


def test_from_a_pack_of_hipcc(project, need, lacking):
    need("sim:gfx90a")
    if not HIPCC.is_dir():
        lacking(f"there is no {HIPCC}")
    file = project.sample("names")
    project.run(file, "--target", "gfx90a", "--compiler", "hipcc", "--toolchain", HIPCC, command="build")
    require_named(project.run(file, "--device", "sim:gfx90a", "--prebuilt", "out1", "--triage=0"))


def test_a_host_function_of_the_same_name_is_not_taken_for_the_kernel(project, host):
    project.write("kernels.cuh", "namespace kernels { __global__ void fill(int* y) { *y = 7; } }")
    project.write("ops.cu", '#include "kernels.cuh"\nvoid fill(int* y, int count) {}')
    project.write(
        "test_it.py",
        """
        from pathlib import Path
        from lanewise import Kernel, Out
        def test_it(device):
            assert device.launch(Kernel("kernels::fill", cuda=Path("ops.cu")), Out(1, "i4"), threads=1)[0] == 7
        """,
    )
    run = project.run("test_it.py", "--device", "host:32")
    assert run.code == 0, run.output
