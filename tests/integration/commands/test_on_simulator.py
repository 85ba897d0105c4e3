"""Each command on a simulated device, with the real compiler and the real simulator."""

import json

import pytest

from lanewise.backends.targets.amd import SIMULATED
from lanewise.commands import devices

ON = ("--device", "sim:gfx942")
CAVEAT = "No GPU was tested: simulated results"
# The option stands for a compiler drop that gets the kernel wrong.
DROP = '''
import numpy as np
from lanewise import Kernel, Out, assert_exact

ADDS = Kernel("adds", hip="""
#ifndef STEP
#define STEP 1
#endif
extern "C" __global__ void adds(int* y) { y[threadIdx.x] = threadIdx.x + STEP; }""")

def test_adds(device):
    assert_exact(device.launch(ADDS, Out(64, np.int32), threads=64)[0], np.arange(1, 65, dtype=np.int32))
'''


@pytest.fixture(scope="module", autouse=True)
def simulator(need):
    need("sim:gfx942")


@pytest.fixture(scope="module")
def run(shared_project):
    return shared_project.run(shared_project.sample("simulated"), *ON, "-k", "not endless")


def folder_of(run, name):
    return f"out1/{run.cases[name]['replay']}"


def test_each_ending_has_its_kind(run):
    assert {name.removeprefix("test_"): case.get("kind") for name, case in run.cases.items()} == {
        **dict.fromkeys(["right", "inexact_within_a_bound"]),
        **dict.fromkeys(["wrong", "wrong_by_assert", "partly_inexact"], "mismatch"),
        **dict.fromkeys(["inexact", "inexact_by_assert", "inexact_input", "gap", "gap_under_xfail"], "error"),
        "stray": "overrun",
        "no_wait": "crash",
    }, run.output
    assert run.cases["test_partly_inexact"]["wrong"] == 32


def test_it_is_counted_apart(run):
    right = run.cases["test_right"]
    assert (run.lines[0]["format"], right["target"], right["execution"]) == (2, "hip/gfx942-on-sim", "simulated")
    assert "native  simulated  emulated" in run.output
    assert CAVEAT in run.output


def test_an_error_fails_the_run_and_blames_nobody(run):
    errors = [case for case in run.cases.values() if case.get("kind") == "error"]
    assert {(case["status"], case.get("triage"), case.get("replay")) for case in errors} == {("fail", None, None)}
    assert "5 ended in an error on the simulator" in run.output


@pytest.mark.parametrize("name", ["test_partly_inexact", "test_stray", "test_no_wait"])
def test_a_folder_says_that_it_is_simulated_and_fails_again(shared_project, run, name):
    folder = folder_of(run, name)
    assert json.loads((shared_project.folder / folder / "replay.json").read_text())["simulated"]
    shared_project.add_to_path(folder)
    for again in (shared_project.lanewise("replay", folder), shared_project.module("replay")):
        assert (again.code, "simulated" in again.output, "fails: " in again.output) == (1, True, True), again.output


def test_a_timeout_says_that_the_simulator_is_slow_and_names_no_stage(project):
    case = project.run(project.sample("simulated"), *ON, "-k", "endless", "--timeout", "0.5").cases["test_endless"]
    assert (case["kind"], "--timeout" in case["detail"], case.get("stage")) == ("timeout", True, None)
    assert case["triage"]["optimiser_off"].startswith("not tried")


def test_the_chips_packs_run_there_and_a_bad_one_is_found(project):
    tests = project.write("test_drop.py", DROP)
    project.lanewise("build", tests, "--target", "gfx942", "--out", "good")
    bad = ("--compiler-option=-DSTEP=2", "--compiler-option=-mllvm -amdgpu-sdwa-peephole=0")
    project.lanewise("build", tests, "--target", "sim:gfx942", *bad, "--out", "bad")
    found = project.lanewise("bisect", tests, *ON, "--prebuilt", "good", "--prebuilt", "bad", "--out", "both")
    assert (found.code, "went bad in" in found.output, CAVEAT in found.output) == (1, True, True), found.output
    diff = project.lanewise("diff", *sorted(each for each in (project.folder / "both").iterdir() if each.is_dir()))
    assert (diff.code, diff.output.partition("\n")[0]) == (1, "BLOCKED: 1 new failure")


def test_a_compiler_that_does_not_know_the_chip_is_never_asked(project):
    refused = project.run(project.write("test_drop.py", DROP), "--device", "sim:gfx950")
    if refused.code == 0:
        pytest.skip("this hiprtc knows gfx950")
    assert (refused.code, "try --compiler clang" in refused.output) == (6, True), refused.output


def test_the_back_end_is_ready_even_if_its_compiler_lacks_a_chip():
    found = devices._probe("sim")
    listed = {each["name"] for each in (*found["devices"], *found["needing_another_compiler"])}
    assert (found["state"], listed) == ("ready", {f"sim:{arch}" for arch in SIMULATED})
    assert "  sim:gfx942: simulator of gfx942 (hip/gfx942-on-sim, simulated)" in devices._lines(found)


def test_the_fuzzer(project):
    found = project.run(*ON, "--programs", 4, "--basic", command="fuzz")
    assert (found.code, found.lines[0]["format"], CAVEAT in found.output) == (0, 2, True), found.output
    assert "simulated" in {case["execution"] for case in found.cases.values()}


def test_the_self_test(project):
    planted = project.lanewise("selftest", *ON, "wrong-mask", "--out", "planted")
    _, trial, _ = map(json.loads, (project.folder / "planted/selftest.jsonl").read_text().splitlines())
    assert (planted.code, trial["outcome"], trial["execution"]) == (0, "caught", "simulated"), planted.output
    assert CAVEAT in planted.output
