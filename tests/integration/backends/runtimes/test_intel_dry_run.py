"""Intel's real GPU driver, in the mode in which it needs no GPU and executes nothing."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

TOOLS = Path(__file__).resolve().parents[4] / ".tools"
TESTS = """
    import numpy as np, pytest
    from lanewise import InOut, Kernel, Out, assert_exact

    ONES = "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global int* y) { y[get_local_id(0)] = 1; }"
    FIXED = "__attribute__((reqd_work_group_size(8, 1, 1))) kernel void k(global int* y) { *y = 1; }"

    def ones(device, text=ONES, **how):
        return device.launch(Kernel("k", opencl=text, **how), Out(16, np.int32), threads=16)[0]

    @pytest.fixture
    def launched(device): return ones(device)

    def test_right(device): assert_exact(ones(device, sub_group_size=16), np.ones(16, np.int32))
    def test_wrong(device): assert ones(device).sum() == 0
    @pytest.mark.xfail(strict=True)
    def test_xfail(device): assert ones(device).sum() == 0
    def test_fixture(launched): assert launched.all()
    def test_syntax(device): ones(device, "kernel void k() { nonsense; }")
    def test_size(device): ones(device, sub_group_size=32)
    def test_refused(device): ones(device, FIXED)
"""
OUTCOMES = {
    **dict.fromkeys(("test_right", "test_wrong", "test_xfail"), ("pass", None, "compiled")),
    "test_fixture": ("skip", None, None),
    "test_syntax": ("fail", "compile", "compiled"),
    "test_size": ("fail", "sub_group_size", "compiled"),
    "test_refused": ("fail", "launch", "compiled"),
}


@pytest.fixture
def driver(project, need, lacking):
    """The folder of Debian 12's, `ocloc`, or of the newest, `intel-driver`."""
    need("sycl:cpu")
    project.write("test_k.py", TESTS)

    def folder(name):
        if not (TOOLS / name).is_dir():
            lacking(f"there is no Intel GPU driver; ci/install-{name} gets one")
        return (TOOLS / name).resolve()

    return folder


@pytest.fixture
def by_hand(project, driver):
    libraries = driver("ocloc") / "usr/lib/x86_64-linux-gnu"
    project.environment |= {
        "LD_LIBRARY_PATH": str(libraries),
        "OCL_ICD_FILENAMES": str(libraries / "intel-opencl/libigdrcl.so"),
        "NEOReadDebugKeys": "1",
        "ProductFamilyOverride": "dg2-g10",
        "SetCommandStreamReceiver": "1",
    }
    return project


@pytest.mark.parametrize(
    ("device", "release", "target", "route"),
    [
        ("sycl:dry-pvc", "ocloc", "sycl/pvc", "opencl"),  # which cannot build OpenCL C 3.0
        ("sycl:dry-dg2-level-zero", "intel-driver", "sycl/dg2", "level_zero+spirv"),
    ],
)
def test_no_value_is_judged_but_a_build_or_a_launch_can_fail(project, driver, device, release, target, route):
    run = project.run("test_k.py", "--device", device, "--toolchain", driver(release), "--triage=0")
    found = {name: (case["status"], case.get("kind"), case["execution"]) for name, case in run.cases.items()}
    assert (run.code, found) == (1, OUTCOMES), run.output
    (described,) = run.lines[0]["devices"]
    assert [described[key] for key in ("target", "route", "gpu", "dry_run")] == [target, route, False, True]
    assert f"Nothing executed on {target}" in run.output
    assert not any(case.get("compared") for case in run.cases.values())


def test_debug_settings_by_hand_get_no_verdict_on_hardware(by_hand):
    by_hand.write("lanewise.toml", '[require]\ndevices = ["sycl:gpu"]')
    run = by_hand.run("test_k.py::test_right")
    assert (run.code, "the run has sycl:gpu (a dry run)" in run.output) == (6, True), run.output
    by_hand.write("lanewise.toml", "")
    run = by_hand.run("test_k.py::test_right", "--device", "sycl:gpu")
    assert (run.code, run.cases["test_right"]["execution"]) == (0, "compiled"), run.output
    assert "ACCEPTED: 1 passed, 0 known; compiled only, nothing executed" in run.output


def test_a_gpu_that_executes_nothing_unasked_is_broken(by_hand):
    by_hand.write(
        "site/sitecustomize.py",
        """
        import sys
        if "lanewise.process.rpc_server" in sys.orig_argv:
            from lanewise.backends.runtimes import intel_driver
            intel_driver.is_dry_run = lambda device: False
        """,
    )
    by_hand.add_to_path("site")
    run = by_hand.run("test_k.py", "--device", "sycl:gpu")
    assert (run.code, "accepts a trivial kernel, but does not execute it" in run.output) == (6, True), run.output


def test_a_driver_that_offers_another_chip_is_refused(project, driver):
    run = project.run("test_k.py", "--device", "sycl:dry-bmg", "--toolchain", driver("ocloc"))
    assert (run.code, "was asked for bmg, but reports gpu_" in run.output) == (6, True), run.output


def test_the_self_test_refuses_a_dry_run(project, driver):
    run = project.lanewise("selftest", "warp", "--device", "sycl:dry-dg2", "--toolchain", driver("ocloc"))
    assert (run.code, "cannot catch a fault" in run.output) == (6, True), run.output


def test_a_replay_that_names_no_chip_needs_its_model_and_is_not_judged_by_a_dry_run(by_hand):
    by_hand.lanewise("run", "test_k.py::test_size", "--device", "sycl:gpu", "--out", "out")
    (file,) = by_hand.folder.glob("out/replays/*/replay.json")
    about = json.loads(file.read_text()) | {"target": "sycl/gpu", "arch": "gpu"}
    about["launch"]["sub_group_size"] = 16  # so that its launch is accepted
    file.write_text(json.dumps(about))
    replay = by_hand.lanewise("replay", "out")
    assert (replay.code, "a dry run executes nothing" in replay.output) == (2, True), replay.output

    alone = [sys.executable, file.with_name("replay.py")]
    script = subprocess.run(alone, env=by_hand.environment, capture_output=True, text=True)
    assert (script.returncode, "keeps kernels from the GPU" in script.stdout) == (2, True), script.stderr

    file.write_text(json.dumps(about | {"model": "Another"}))
    replay = by_hand.lanewise("replay", "out")
    assert (replay.code, "the replay is for Another, but" in replay.output) == (6, True), replay.output


def test_a_filter_does_not_hide_the_opencl_loader(project, need):
    need("sycl:cpu")
    project.write("test_k.py", TESTS)
    project.environment["ONEAPI_DEVICE_SELECTOR"] = "opencl:*"
    run = project.run("test_k.py::test_right", "--device", "sycl:cpu")
    assert (run.code, run.cases["test_right"]["execution"]) == (0, "native"), run.output
