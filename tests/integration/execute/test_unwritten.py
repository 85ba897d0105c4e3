"""A launch that writes nothing fails, whatever the test does with its outputs."""

import subprocess
import sys

import pytest


@pytest.fixture(scope="module", params=["host:32", "sycl:cpu", "cuda"])
def idle(request, shared_project, need):
    need(request.param)
    run = shared_project.run(shared_project.sample("idle"), "--device", request.param, "--triage", "1")
    return run, max(shared_project.folder.glob("out*/replays/*"), default=None)


def test_the_launch_fails_and_says_what_to_pass_instead(idle):
    failed = [case for name, case in idle[0].cases.items() if "unwritten" in name]
    assert [(case.get("kind"), case.get("wrong")) for case in failed] == [("unwritten", 8)] * 3 + [("unwritten", 4)]
    assert all("pass an InOut" in case["detail"] for case in failed)


def test_any_write_is_enough(idle):
    assert [case["status"] for name, case in idle[0].cases.items() if "fine" in name] == ["pass"] * 5


def test_its_replay_folder_fails_too(idle, shared_project):
    assert shared_project.lanewise("replay", idle[1]).code == 1
    assert subprocess.run([sys.executable, idle[1] / "replay.py"], capture_output=True).returncode == 1
