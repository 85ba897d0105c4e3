"""Reruns of a failure, and the folder that replays it."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from lanewise.build.chain import Choice
from lanewise.execute.triage import Allowance
from lanewise.model.errors import Kind, UsageError
from lanewise.replay.run import Replay
from lanewise.results.records import Case, Status

OPTIMISER_BUG = {"fresh_process": "fails", "built_alone": "fails", "optimiser_off": "passes"}
# What a compiler with no bug makes of each folder.
MENDED = {
    "test_view": "passes",
    "test_bound": "passes",
    "test_overrun": "passes",
    "test_unwritten_poison": "passes",
    "test_plain_assert": "undecided",
    "test_changed_in_place": "undecided",
}


@pytest.fixture(scope="module")
def run(shared_project, need):
    need("host:32")
    project = shared_project
    arguments = project.sample("triaged"), "--device", "host:32", "--toolchain", project.toolchain("bad", "-DBUG")
    return project.lanewise("run", *arguments, "--out", "run", out="run")


@pytest.fixture
def folder_of(shared_project, run):
    return lambda name: shared_project.folder / "run" / run.cases[name]["replay"]


def without_lanewise(project, folder):
    project.write("blocked/lanewise.py", "raise ImportError('the vendor has no Lanewise')")
    project.write("blocked/ml_dtypes.py", "raise ImportError('nor this')")
    environment = project.environment | {"PYTHONPATH": str(project.folder / "blocked")}
    return subprocess.run([sys.executable, folder / "replay.py"], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("name", MENDED)
def test_a_miscompile_is_triaged_and_replays(shared_project, run, folder_of, name):
    assert (run.cases[name]["status"], run.cases[name]["triage"]) == ("fail", OPTIMISER_BUG)
    alone = without_lanewise(shared_project, folder_of(name))
    assert (alone.returncode, "\nfails: " in alone.stdout) == (1, True), alone.stderr
    replay = Replay(folder_of(name))
    list(replay.run(None, Choice(toolchain=shared_project.folder / shared_project.toolchain("good"))))
    assert replay.verdict.word == MENDED[name]


def test_a_folder_holds_the_values(folder_of):
    with (
        np.load(folder_of("test_view") / "inputs.npz") as inputs,
        np.load(folder_of("test_view") / "comparison.npz") as c,
    ):
        assert np.array_equal(c["expected"], (inputs["argument1"] + inputs["argument2"]).reshape(4, 8).T[::-1])
        assert np.argwhere(c["actual"] != c["expected"]).tolist() == [[2, 0]]


def test_a_recorded_binary_needs_no_compiler(shared_project, folder_of, monkeypatch):
    monkeypatch.setitem(shared_project.environment, "CXX", "no-such-compiler")
    again = shared_project.lanewise("replay", folder_of("test_view"))
    assert (again.code, "fails: 1 of 32 compared elements are wrong" in again.output) == (1, True)


@pytest.mark.parametrize("name", ["replay.json", "inputs.npz", "comparison.npz", "kernel.cu", "module.bin"])
def test_a_folder_that_lacks_a_file_is_refused(folder_of, tmp_path, name):
    folder = shutil.copytree(folder_of("test_view"), tmp_path / "copy", ignore=shutil.ignore_patterns(name))
    with pytest.raises(UsageError, match=name):
        Replay(folder)


def test_a_binary_that_does_not_load_is_not_blamed_on_its_compiler(folder_of, tmp_path):
    (shutil.copytree(folder_of("test_view"), tmp_path / "copy") / "module.bin").write_bytes(b"")
    replay = Replay(tmp_path / "copy")
    assert "does not link" in list(replay.run(None, Choice()))[-1]
    assert replay.verdict.word == "undecided"


def test_a_newer_folder_is_refused(tmp_path):
    (tmp_path / "replay.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(UsageError, match="format 3"):
        Replay(tmp_path)


def test_a_pass_on_retry_is_flaky(run):
    first, second = (run.cases[f"test_stale_process[{turn}]"] for turn in ("first", "second"))
    assert (first["status"], second["status"], second["triage"]["fresh_process"]) == ("pass", "flaky", "passes")
    assert "FAILED: 10 did not pass" in run.output


def test_a_tests_own_error_is_not_rerun(run):
    assert "triage" not in run.cases["test_raises"]
    assert run.cases["test_raises"]["detail"].startswith("KeyError: 0")


def test_a_bug_of_the_batch_is_told_from_one_of_the_kernel(project, host):
    in_company = "sed -z '/EXPORT(.*EXPORT(/s/(-x,/(x,/g'"  # only in a module of several kernels
    case = "regress/test_min_max.py::test_min_max[form=min_of_negated-operands=memory]"
    run = project.run(case, "--device", "host:32", "--toolchain", project.toolchain("cc", rewrite=in_company))
    assert run.lines[1]["triage"] == {"fresh_process": "fails", "built_alone": "passes", "optimiser_off": "passes"}


def test_a_sycl_failure_replays_with_only_dpctl(project, need):
    need("sycl:cpu")
    project.write(
        "test_a.py",
        """
        import numpy as np
        from lanewise import Kernel, Out, assert_exact
        K = Kernel("k", opencl="kernel void k(int n, global int* y, local int* s) { *s = n; *y = *s; }", shared_bytes=4)
        def test_a(device): assert_exact(*device.launch(K, np.int32(3), Out(1, np.int32), threads=1), np.int32(4))
        """,
    )
    case = project.lanewise("run", "test_a.py", "--device", "sycl:cpu", "--out", "out", out="out").cases["test_a"]
    assert set(case["triage"].values()) == {"fails"}
    alone = without_lanewise(project, project.folder / "out" / case["replay"])
    assert (alone.returncode, "expected 4, got 3" in alone.stdout) == (1, True), alone.stderr


def test_a_launch_with_nothing_to_judge_never_replays_as_right(project):
    project.install_stand_in()
    project.write(
        "test_a.py",
        """
        from lanewise import Kernel
        def test_a(device): assert device.launch(Kernel("k", cuda=""), threads=1)
        """,
    )
    assert project.lanewise("run", "test_a.py", "--device", "standin", "--out", "out", "-n", "2").code == 1
    again = project.lanewise("replay", "out")
    assert (again.code, "0 now right, 1 undecided" in again.output) == (2, True)


def test_repeat_finds_what_fails_only_at_times(project):
    project.install_stand_in()
    project.write(
        "test_a.py",
        """
        import collections, pytest
        runs, draws = collections.Counter(), set()
        @pytest.mark.parametrize("fails_on", ["", "3", "12", "12345"])
        def test_a(device, rng, fails_on):
            runs[fails_on] += 1
            draws.add((fails_on, rng.random()))
            assert str(runs[fails_on]) not in fails_on
        def test_counts(device):
            assert (list(runs.values()), len(draws)) == ([5, 3, 3, 5], 4)
        """,
    )
    run = project.run("test_a.py", "--device", "standin", "--repeat", "5")
    assert [case["status"] for case in run.cases.values()] == ["pass", "flaky", "flaky", "fail", "pass"]
    assert "it passed 2 of 3 runs" in run.cases["test_a[3]"]["detail"]
    assert run.code == 1


def test_timeouts_cost_one_more_deadline_in_all(project):
    project.install_stand_in(STANDIN_HANG="1")
    project.write(
        "test_a.py",
        """
        import pytest
        from lanewise import Kernel
        @pytest.mark.parametrize("n", range(3))
        def test_a(device, n): device.launch(Kernel("k", cuda=""), threads=1)
        """,
    )
    stale = project.folder / project.write("out/replays/of-an-earlier-run/replay.json", "")
    arguments = "--device", "standin", "--timeout", "0.2", "--repeat", "9", "--out", "out", "--overwrite"
    run = project.lanewise("run", "test_a.py", *arguments, out="out")
    assert [case["kind"] for case in run.cases.values()] == ["timeout"] * 3
    assert len((project.folder / "launches.log").read_text().split()) == 3 + 1
    assert (len(list(stale.parent.parent.iterdir())), stale.exists()) == (3, False)


def test_one_cause_does_not_use_up_the_allowance():
    def granted(test, **known):
        cases = [Case(f"t.py::{test}[{n}]", "d", "t", Status.FAIL, kind=Kind.MISMATCH, **known) for n in range(1000)]
        return sum(allowance.refusal(case) is None for case in cases)

    allowance = Allowance(12)
    assert granted("known", waiver={"reason": "r"}) == 2
    assert [granted(test) for test in "abcd"] == [5, 5, 2, 0]


def test_a_tensor_map_is_made_again_for_a_replay(project):
    project.install_stand_in()
    project.write(
        "test_a.py",
        """
        import numpy as np
        from lanewise import Kernel, Out, assert_exact
        from lanewise.model.interface import TensorMap
        def test_a(device):
            tiles = TensorMap(1, 4, (8, 8), 8, (4, 4))
            (y,) = device.launch(Kernel("k", cuda=""), np.int32(0), Out((8, 8), np.int32), tiles, threads=1)
            assert_exact(y, np.int32(0))
        """,
    )
    case = project.lanewise("run", "test_a.py", "--device", "standin", "--out", "out", out="out").cases["test_a"]
    _, buffer, tiles = Replay(project.folder / "out" / case["replay"])._launch(bytearray()).arguments
    assert (tiles.offset, list(tiles.plan.box)) == (buffer, [4, 4])


def test_a_race_that_passes_once_does_not_blame_the_optimiser(project, host):
    project.write(
        "test_race.py",
        """
        import itertools, numpy as np
        from lanewise import Kernel, Out, assert_exact
        LUCK = itertools.chain([0, 0, 1, 0], itertools.repeat(1))  # its one early pass is with the optimiser off
        def test_race(device):
            (y,) = device.launch(Kernel("k", cuda="__global__ void k(int* y) { *y = 1; }"), Out(1, np.int32), threads=1)
            assert_exact(y, np.int32(next(LUCK)))
        """,
    )
    case = project.run("test_race.py", "--device", "host:32").cases["test_race"]
    assert (case["status"], case["triage"]["optimiser_off"][:9]) == ("flaky", "not tried")


def test_a_failure_that_does_not_come_back_is_not_called_fixed(shared_project, folder_of):
    again = shared_project.lanewise("replay", folder_of("test_rare"))
    assert (again.code, "did not reproduce" in again.output) == (2, True), again.output


def test_a_good_compiler_is_not_blamed_for_an_earlier_launch(shared_project, folder_of):
    replay = Replay(folder_of("test_chain"))
    list(replay.run(None, Choice(toolchain=shared_project.folder / shared_project.toolchain("good"))))
    assert (replay.verdict.word, "one of 2 launches" in replay.verdict.detail) == ("undecided", True)
