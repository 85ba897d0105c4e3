"""Null pointers, offsets, structs, DLPack arrays and the ways to launch: on each device, and in replays."""

import json
import subprocess
import sys

import pytest

CPP, CLUSTERS, COOPERATIVE = "empty_and_aligned", "cluster[", "cooperative"
SKIPS = {
    "host:32": (CLUSTERS, "wrong_cluster"),
    "sim:gfx942": (CLUSTERS, "wrong_cluster"),
    "sycl:cpu": (CLUSTERS, "wrong_cluster", COOPERATIVE, CPP),
    "cuda": (),
}
KINDS = {"wrong": "mismatch", "overrun": "overrun", "launch": "launch"}


def expected(test, device):
    if any(word in test for word in (*SKIPS[device], "too_much")):
        return "skip"
    return KINDS.get(test.split("_")[1], "pass")


@pytest.fixture(scope="module", params=SKIPS)
def ran(request, shared_project, need):
    need(device := request.param)
    out = shared_project.folder / device.replace(":", "")
    triaged = 7 - sum(word in SKIPS[device] for word in ("wrong_cluster", COOPERATIVE))  # all but the refusals
    options = "--device", device, "--triage", triaged, "--out", out
    return device, shared_project.lanewise("run", shared_project.sample("arguments"), *options, out=out), out


def test_each_case_ends_as_its_name_says(ran):
    device, run, _ = ran
    ends = {test: case.get("kind") or case["status"] for test, case in run.cases.items()}
    assert ends == {test: expected(test, device) for test in ends}, run.output
    assert len(ends) == 25


def test_an_overrun_names_the_buffer_in_a_struct(ran):
    device, run, _ = ran
    words = "offset 36 of a buffer of argument 2" if "sim" in device else "element 9 of argument 2, field 4"
    assert words in run.cases["test_overrun_struct"]["detail"]


def test_each_folder_s_own_script_shows_the_same_failure(ran):
    _, run, out = ran
    for case in (case for case in run.cases.values() if case.get("kind") in ("mismatch", "overrun")):
        done = subprocess.run([sys.executable, out / case["replay"] / "replay.py"], capture_output=True, text=True)
        words = case["detail"].partition("\n")[0] if case["kind"] == "mismatch" else "4 bytes"
        assert (done.returncode, words in done.stdout) == (1, True), case["id"] + done.stdout + done.stderr


def test_lanewise_replays_them_too(ran, shared_project):
    _, run, out = ran
    wrong = [case for case in run.cases.values() if case.get("kind") == "mismatch"]
    replayed = shared_project.lanewise("replay", *(out / case["replay"] for case in wrong))
    assert replayed.output.count("fails: 2 of ") == len(wrong), replayed.output


def test_an_older_release_cannot_misread_these_folders(ran):
    _, run, out = ran
    tests = "test_wrong_null", "test_wrong_pointer", "test_wrong_struct"
    formats = [json.loads((out / run.cases[test]["replay"] / "replay.json").read_text())["format"] for test in tests]
    assert formats == [2, 2, 2]


def test_a_pack_serves_them_all(ran, shared_project):
    device, run, out = ran
    if device == "sycl:cpu":
        pytest.skip("its runtime is its compiler, so it takes no pack")
    target = (
        run.lines[0]["devices"][0]["target"].removeprefix("cuda/") if device == "cuda" else device.removeprefix("sim:")
    )
    shared_project.lanewise("build", "test_arguments.py", "--target", target, "--out", out / "pack")
    packed = shared_project.run("test_arguments.py", "--device", device, "--prebuilt", out / "pack", "--triage", 0)
    assert [case.get("kind") for case in packed.cases.values()] == [case.get("kind") for case in run.cases.values()]


def test_the_arrays_of_real_libraries(project, need):
    need("cuda")
    run = project.run(project.sample("other_libraries"), "--device", "cuda")
    assert run.code == 0, run.output
