"""`-n` and `--each-device`, on a stand-in with several GPUs."""

import os
import re
import subprocess
import sys
from collections import Counter

import pytest

from lanewise.backends.targets import hardware
from lanewise.commands import main
from lanewise.commands import workers as defaults

BUILT_IN = ("warp/test_vote.py", "warp/test_match.py", "--device", "standin", "--triage", "0", "--tb=no")


def run_on(project, gpus, *arguments):
    project.install_stand_in(STANDIN_ARCH=gpus, STANDIN_VISIBLE="1", STANDIN_LOG_OPENINGS="1")
    project.environment["CUDA_VISIBLE_DEVICES"] = "7,5"
    hides_real_gpus = "from lanewise.backends.targets import hardware\nhardware.nvidia_visible = lambda: False"
    project.write("site/sitecustomize.py", hides_real_gpus)
    return project.run(project.sample("launching"), *arguments)


@pytest.mark.parametrize("in_driver", ["", "1"], ids=["compiler", "driver"])
def test_workers_compile_the_same_batches_once_and_get_the_same_results(project, in_driver):
    project.install_stand_in(STANDIN_COMPILES_IN_DRIVER=in_driver)
    alone, batches = project.run(*BUILT_IN), project.logged("compiled.log")
    project.environment["LANEWISE_CACHE"] += "-cold"
    split = project.run(*BUILT_IN, "-n", "3")
    assert len(batches) > 3
    assert project.logged("compiled.log") == batches
    assert (split.code, split.outcomes) == (alone.code, alone.outcomes)
    assert split.lines[0] | {"started": ""} == alone.lines[0] | {"started": ""}


def test_workers_spread_over_the_gpus_up_to_a_cap(project):
    run = run_on(project, "sm_90 sm_90", "-n", "3", "--workers-per-gpu", "1")
    assert (run.code, Counter(case["device"] for case in run.outcomes)) == (0, {"standin": 40}), run.output
    assert project.logged("opened.log") == ["0 7,5", "1 7,5"]
    assert set(project.logged("ran.log")) == {"standin", "standin:1"}


def test_whole_suites_on_a_gpu_get_workers_unasked_and_keep_to_the_first_card(project):
    project.install_stand_in(STANDIN_ARCH="sm_90 sm_90", STANDIN_VISIBLE="1", STANDIN_LOG_OPENINGS="1")
    project.write("site/sitecustomize.py", "import os; os.sched_getaffinity = lambda process: range(4)")
    arguments = "memory", "--device", "standin", "--triage", "0", "--tb=no"
    run = project.run(*arguments)
    assert (run.complete, project.logged("opened.log")) == (True, ["0 "] * 2), run.output
    assert any(case.get("compared") for case in run.outcomes)
    assert project.run(*arguments, "-n", "0").outcomes == run.outcomes
    assert project.logged("opened.log") == ["0 "]


@pytest.mark.parametrize(
    ("cores", "arguments", "expected"),
    [
        (16, "", 8),
        (64, "warp mma --tier full --device cuda:1 -x --junitxml=j.xml --tb no", 8),
        (6, "--device cuda", 3),
        (16, "--workers-per-gpu 2", 2),
        (3, "", 0),
        *((16, arguments, 0) for arguments in ("-n 0", "-n2", "--numprocesses=2", "--tx popen", "-k a", "-s", "--pdb")),
        *((16, arguments, 0) for arguments in ("--tier smoke", "warp/test_vote.py", "warp .", "--sanitize")),
        *((16, f"--device {device}", 0) for device in ("host", "sycl:cpu", "hip")),
    ],
)
def test_which_runs_get_workers(monkeypatch, cores, arguments, expected):
    started = []
    monkeypatch.setattr(os, "environ", {"HIP_VISIBLE_DEVICES": ""})
    monkeypatch.setattr(hardware, "nvidia_visible", lambda: True)
    monkeypatch.setattr(defaults, "usable_cores", lambda: cores)
    monkeypatch.setattr(pytest, "main", lambda words: started.extend(words) or 0)
    assert main(["run", *arguments.split()]) == 0
    assert [word for word in started if re.fullmatch(r"-n\d+", word)] == [f"-n{expected}"] * bool(expected)


def test_the_suites_workers_import_nothing_from_the_current_folder(project, host):
    project.write("queue.py", "raise ImportError")
    command = [sys.executable, "-P", "-m", "lanewise", "run", "warp/test_vote.py", "--tier=smoke", "--device=host:32"]
    done = subprocess.run([*command, "-n1"], cwd=project.folder, env=project.environment, capture_output=True)
    assert done.returncode == 0, done.stdout


def test_a_named_card_is_the_only_one_used(project):
    assert run_on(project, "sm_90 sm_90", "-n", "3", "--workers-per-gpu", "2", "--device", "standin:1").code == 0
    assert project.logged("opened.log") == ["1 7,5"] * 2


def test_a_gpu_of_another_kind_is_left_idle(project):
    run = run_on(project, "sm_90 sm_80", "-n", "2")
    assert (run.code, project.logged("ran.log")) == (0, ["standin"] * 40)
    assert "worker 1 is left idle: its standin has target standin/sm_80, not standin/sm_90" in run.output


def test_a_broken_second_gpu_is_not_passed_over(project):
    project.write("refuse_to_open_1", "")
    run = run_on(project, "sm_90 sm_90", "-n", "2")
    assert (run.code, run.lines, "GPU 1 has fallen off the bus" in run.output) == (6, [], True), run.output
    assert "one process at a time, pass -n 0" in run.output


@pytest.mark.parametrize("workers", ["0", "2"])
def test_each_device_finds_the_bad_card(project, workers):
    project.write("crash_cases_1", "")
    run = run_on(project, "sm_90 sm_90 sm_80", "--each-device", "-n", workers, "-k", "launch and (11 or 22)")
    found = Counter((case["device"], case["status"]) for case in run.outcomes)
    assert (run.code, found) == (1, {("standin:0", "pass"): 2, ("standin:1", "fail"): 2, ("standin:2", "pass"): 2})


def test_the_limit_on_triage_is_the_whole_runs(project):
    project.install_stand_in()
    run = project.run(*BUILT_IN, "--triage", "3", "--tier", "smoke", "-n", "2")
    assert sum("replay" in case for case in run.outcomes) == len(list(project.folder.glob("out1/replays/*"))) == 3


def test_a_run_that_is_stopped_early_is_incomplete(project):
    project.install_stand_in()
    run = project.run(*BUILT_IN, "--tier", "smoke", "-n", "2", "-x")
    assert (run.code, run.complete) == (2, False), run.output


def test_xdists_groups_are_kept(project):
    project.install_stand_in()
    project.write(
        "test_a.py",
        """
        import pytest
        @pytest.mark.parametrize("n", [pytest.param(n, marks=pytest.mark.xdist_group(n % 2)) for n in range(12)])
        def test_a(device, worker_id, n): pytest.skip(f"{n % 2} {worker_id}")
        """,
    )
    run = project.run("test_a.py", "--device", "standin", "-n", "2", "--dist", "loadgroup")
    assert list(Counter(case["reason"] for case in run.outcomes).values()) == [6, 6]


@pytest.mark.parametrize(
    ("text", "arguments", "code", "words"),
    [
        ("import nowhere", [], 2, "INCOMPLETE"),
        ("@pytest.mark.requires(features=['balot'])\ndef test_a(device): pass", [], 4, "did you mean 'ballot'"),
        (
            "@pytest.mark.parametrize('n', [os.getpid()])\ndef test_a(device, n): pass",
            [],
            4,
            "collected different tests",
        ),
        ("", ["--dist", "each"], 4, "use --each-device"),
    ],
)
def test_a_run_that_workers_cannot_share_is_refused(project, text, arguments, code, words):
    project.write("test_a.py", f"import os, pytest\n{text}")
    run = run_on(project, "sm_90", "test_a.py", "-n", "2", *arguments)
    assert (run.code, run.lines, words in run.output) == (code, [], True), run.output
