"""What befalls a run from outside: killed processes, dead devices, signals and full disks."""

import os
import signal
import time
from pathlib import Path

import pytest

ON_LINUX = pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs /proc and /dev/full")


@pytest.fixture
def run_with(project):
    project.install_stand_in()

    def run(*arguments, **orders):
        for name, words in orders.items():
            project.write(name, words)
        return project.run(project.sample("launching"), "--device", "standin", *arguments)

    return run


def statuses(run):
    return [case["status"] for case in run.outcomes]


def test_a_killed_compiler_or_driver_costs_no_case(run_with, project):
    run = run_with("--triage", "0", at_10="kill_the_compiler", at_25="kill_the_driver")
    assert (run.code, statuses(run)) == (0, ["pass"] * 40), run.output
    assert not list(project.folder.glob("kill_*"))  # so both were carried out
    (retried,) = (case for case in run.outcomes if "retried" in case)
    assert "ended its process with signal 9" in retried["retried"]
    assert f"{retried['id']}  {retried['retried']}" in run.output


def test_a_driver_that_is_killed_twice_is_a_fault_of_the_machine(project):
    project.install_stand_in()
    tests = """
        import pathlib
        from lanewise import Kernel
        def test_launch(device):
            pathlib.Path("kill_the_driver").touch()
            device.launch(Kernel("k", cuda=""), threads=1)
        """
    run = project.run(project.write("test_a.py", tests), "--device", "standin")
    assert (run.code, "fail" in statuses(run), "killed twice" in run.output) == (2, False, True), run.output


@pytest.mark.parametrize("again", ["--repeat=2", "--triage=1"])
def test_a_fault_of_the_machine_in_a_rerun_ends_the_run(project, again):
    project.install_stand_in()
    tests = f"""
        import pathlib
        from lanewise import Kernel, Out
        from lanewise.support.exhaustion import killed_twice
        def test_launch(device):
            if (seen := pathlib.Path("seen")).exists():
                raise killed_twice("the machine is out of memory")
            seen.touch()
            device.launch(Kernel("k", cuda=""), {"" if "repeat" in again else "Out(1, 'int32'), "}threads=1)
        """
    run = project.run(project.write("test_a.py", tests), "--device", "standin", again)
    assert (run.code, "flaky" in statuses(run), "out of memory" in run.output) == (2, False, True), run.output


def test_a_killed_compiler_costs_a_build_no_kernel(project):
    project.install_stand_in()
    project.write("kill_the_compiler", "")
    run = project.run("warp/test_masks.py::test_numbering[size=32]", "--target", "standin/sm_90", command="build")
    assert (run.code, statuses(run)) == (0, ["pass"]), run.output
    assert not (project.folder / "kill_the_compiler").exists()


@pytest.mark.parametrize(
    "death",
    [
        "kill -KILL $$",
        "kill -TERM $$",
        "exit 137",
        "echo 'c++: fatal error: Killed signal terminated program cc1plus' >&2; exit 1",
        "echo 'clang: error: unable to execute command: Killed' >&2; exit 254",
    ],
)
def test_a_killed_compiler_program_is_not_blamed(project, host, death):
    compiler = project.folder / project.toolchain("drop") / "bin/c++"
    once = f'case "$*" in *module.so*) rm doomed 2>/dev/null && {{ {death}; }};; esac\n'
    compiler.write_text(compiler.read_text().replace("# drop\n", once))
    project.write("doomed", "")
    project.environment["LANEWISE_CACHE"] = str(project.folder / "cache")
    tests = """
        from lanewise import Kernel
        def test_a(device): device.launch(Kernel("k", cuda='extern "C" __global__ void k() {}'), threads=1)
        """
    run = project.run(project.write("test_a.py", tests), "--device", "host:32", "--toolchain", "drop")
    assert (run.code, (project.folder / "doomed").exists()) == (0, False), run.output


def test_a_killed_worker_costs_no_case(run_with):
    run = run_with("-n", "2", at_5="die", at_39="die")
    assert (run.code, statuses(run)) == (0, ["pass"] * 40), run.output
    assert run.output.count("node down") == 2


def test_a_test_that_always_kills_its_worker_is_one_failure(run_with):
    run = run_with("-n", "1", "--max-worker-restart", "2", at_7="always die")
    assert (run.code, run.complete, len(run.outcomes), statuses(run).count("pass")) == (1, True, 40, 39), run.output
    assert run.cases["test_launch[7]"]["kind"] == "error"
    assert "ended its xdist worker 2 times" in run.cases["test_launch[7]"]["detail"]


def test_a_worker_that_never_starts_ends_the_run(run_with, project):
    project.write("conftest.py", "import os\nif 'PYTEST_XDIST_WORKER' in os.environ: os._exit(1)")
    run = run_with("-n", "1")
    assert (run.code, run.lines, "worker 0 does not start" in run.output) == (2, [], True), run.output


@pytest.mark.parametrize(
    ("workers", "orders", "words"),
    [
        ("0", "crash_0 refuse_to_open_0", "does not start again: broken: GPU 0 has fallen off the bus"),
        ("0", "crash_0", "no longer runs a kernel that ran before"),
        ("2", "crash_0 refuse_to_open_0", "does not start again"),
    ],
)
def test_a_device_that_stays_dead_ends_the_run(run_with, workers, orders, words):
    run = run_with("-n", workers, "--triage", "0", at_3=orders)
    assert (run.code, run.complete, words in run.output) == (2, False, True), run.output
    assert "pass" in statuses(run)
    assert statuses(run).count("fail") < 5


def test_a_device_that_is_dead_from_the_start_fails_no_case_of_a_pack(project):
    project.install_stand_in()
    case = "warp/test_masks.py::test_numbering[size=32]"
    project.run(case, "--target", "standin/sm_90", command="build")
    project.write("crash_0", "")
    run = project.run(case, "--prebuilt", "out1")
    assert (run.code, run.cases, "cannot run an empty kernel" in run.output) == (6, {}, True), run.output


def test_a_dead_device_is_seen_from_a_pack_too(project):
    project.install_stand_in()
    tests = """
        import pathlib, pytest
        from lanewise import Kernel
        KERNEL = Kernel("k", cuda="")
        @pytest.mark.parametrize("number", range(20))
        def test_launch(device, number):
            if number == 3: pathlib.Path("crash_0").touch()
            device.launch(KERNEL, threads=1)
        """
    project.run(project.write("test_a.py", tests), "--target", "standin/sm_90", command="build")
    run = project.run("test_a.py", "--prebuilt", "out1", "--triage", "0")
    assert (run.code, "no longer runs a kernel that ran before" in run.output) == (2, True), run.output


@pytest.mark.parametrize("in_driver", ["", "1"], ids=["compiler", "driver"])
def test_a_compiler_that_is_replaced_meanwhile_ends_the_run(project, in_driver):
    project.install_stand_in(STANDIN_COMPILES_IN_DRIVER=in_driver)
    project.write("drop/version", "1.0")
    project.pretend_cores(1)  # with more, the first release is still loaded in a spare process
    tests = """
        import pathlib
        from lanewise import Kernel
        def test_first(device): device.launch(Kernel("first", cuda=""), threads=1)
        def test_second(device):
            if (version := pathlib.Path("drop/version")).read_text() == "1.0":
                version.write_text("2.0")
                pathlib.Path("kill_the_compiler").touch()
            device.launch(Kernel("second", cuda=""), threads=1)
        """
    run = project.run(project.write("test_a.py", tests), "--device", "standin", "--toolchain", "drop")
    assert (run.code, list(run.cases), "from standin 1.0 to 2.0" in run.output) == (2, ["test_first"], True), run.output


def test_a_compiler_that_is_run_for_each_build_cannot_be_replaced_unseen(project, host):
    project.toolchain("drop")
    project.toolchain("next")
    tests = """
        import shutil
        from lanewise import Kernel
        def test_swaps(device):
            shutil.copy("next/bin/c++", "drop/bin/c++")
            device.launch(Kernel("k", cuda='extern "C" __global__ void k() {}'), threads=1)
        """
    project.environment["LANEWISE_CACHE"] = str(project.folder / "cache")
    run = project.run(project.write("test_a.py", tests), "--device", "host:32", "--toolchain", "drop")
    assert (run.code, run.cases, "the compiler changed during the run" in run.output) == (2, {}, True), run.output


def status(pid):
    """Its state and its parent. A process may end at any moment, even while this reads."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except (OSError, ValueError):
        return "Z", 0
    return state, int(parent)


def descendants(pid):
    children = [int(path.name) for path in Path("/proc").glob("[0-9]*") if status(path.name)[1] == pid]
    return children + [each for child in children for each in descendants(child)]


def running(pid):
    return status(pid)[0] != "Z"


def eventually(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@ON_LINUX
@pytest.mark.parametrize("workers", ["0", "2"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_stopped_run_keeps_its_results_and_leaves_no_process(project, stop, workers):
    project.install_stand_in(STANDIN_HANG="1")
    project.write(
        "test_hang.py",
        """
        from lanewise import Kernel
        def test_first(device): pass
        def test_hangs(device): device.launch(Kernel("k", cuda=""), threads=1)
        """,
    )
    process = project.start("lanewise", "run", "test_hang.py", "--device", "standin", "--out", "out", "-n", workers)
    assert eventually(lambda: len(project.results("out")) == 2 and (project.folder / "launches.log").exists(), 60)
    children = descendants(process.pid)
    os.kill(process.pid, stop)
    assert len(children) >= 2
    assert eventually(lambda: not any(map(running, [process.pid, *children])), 10)
    output, _ = process.communicate()
    assert [line["type"] for line in project.results("out")] == ["run", "case"]
    assert (process.returncode, "INCOMPLETE" in output) == ((-stop, False) if stop == signal.SIGKILL else (2, True))


@ON_LINUX
@pytest.mark.parametrize(
    ("file", "command", "code"),
    [
        ("results.jsonl", ["run", "--device", "standin"], 4),
        ("pack.zip.partial", ["build", "--target", "standin/sm_90"], 2),
    ],
)
def test_a_full_disk_is_named(project, file, command, code):
    project.install_stand_in()
    (project.folder / "out").mkdir()
    (project.folder / "out" / file).symlink_to("/dev/full")
    run = project.lanewise(*command, "warp/test_vote.py", "--tier", "smoke", "--out", "out", "--overwrite")
    assert (run.code, "Traceback" in run.output, "INTERNALERROR" in run.output) == (code, False, False), run.output
    assert f"{file.removesuffix('.partial')}: No space left on device" in run.output


@ON_LINUX
def test_a_disk_that_fills_up_ends_the_run_as_incomplete(project):
    project.install_stand_in()
    project.write(
        "conftest.py",
        """
        import os, pathlib
        def pytest_runtest_teardown(item):
            for file in pathlib.Path("/proc/self/fd").iterdir():
                if item.name == "test_launch[9]" and file.resolve().name == "results.jsonl":
                    os.dup2(os.open("/dev/full", os.O_WRONLY), int(file.name))
        """,
    )
    run = project.lanewise("run", project.sample("launching"), "--device", "standin", "--out", "out")
    assert (run.code, "results.jsonl: No space left on device\nINCOMPLETE" in run.output) == (2, True), run.output
    assert [line["type"] for line in project.results("out")] == ["run", *["case"] * 9]


def test_a_folder_that_cannot_be_written_is_named(project):
    run = project.lanewise("run", "warp/test_vote.py", "--out", f"{project.write('a_file', '')}/out")
    assert (run.code, "cannot write" in run.output, "a_file/out/results.jsonl" in run.output) == (4, True, True)
