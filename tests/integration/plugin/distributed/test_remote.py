"""Workers on other machines, which here are socket servers on loopback with folders and caches of their own."""

import os
import re
import select
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

SERVER = ["-u", "-m", "execnet.script.socketserver", "127.0.0.1:0"]


@pytest.fixture
def machine(project, tmp_path_factory):
    """Starts one, and gives its --tx. There, `SERVER_PID` is the process to kill in order to lose it."""
    servers = []

    def start(**environment):
        home = tmp_path_factory.mktemp("machine")
        environment |= {"LANEWISE_CACHE": str(home / "cache"), "TMPDIR": str(home)}
        command = ["sh", "-c", 'SERVER_PID=$$ exec "$@"', "sh", sys.executable, *SERVER]
        options = {"cwd": home, "env": project.environment | environment, "stdout": subprocess.PIPE, "text": True}
        servers.append(server := subprocess.Popen(command, **options))
        return "socket=127.0.0.1:" + re.search(r"(\d+)\)", server.stdout.readline())[1]

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def test_remote_results_and_replay_folders_are_those_of_a_local_run(project, machine):
    project.install_stand_in()
    selection = "warp/test_vote.py", "--tier", "smoke", "-k", "all", "--device", "standin"
    local = project.run(*selection)
    workers = "--tx", f"2*{machine()}", "--tx", machine()
    project.environment["STANDIN_BROKEN"] = "the controller has no GPU"
    remote = project.run(*selection, *workers)
    assert (remote.code, remote.outcomes) == (1, local.outcomes), remote.output
    here, there = ({path.relative_to(out) for path in out.rglob("*")} for out in sorted(project.folder.glob("out?")))
    assert here == there
    assert any(path.name == "inputs.npz" for path in there)


def test_own_tests_waivers_and_packs_travel(project, machine, host):
    project.write("k.cu", '#include "seven.h"\n__global__ void k(int* y) { *y = SEVEN; }')
    project.write("seven.h", "#define SEVEN 7")
    ours = str(project.folder)  # which no worker may read
    project.write(
        "conftest.py",
        f"import os\nassert 'PYTEST_XDIST_WORKER' not in os.environ or not __file__.startswith({ours!r})",
    )
    tests = project.folder / project.sample("packed")
    built = project.run(tests, "--target", "host:32", "--tx", machine(), command="build")
    assert (built.code, built.complete) == (1, True), built.output
    project.write(
        "lanewise.toml",
        """
        [[waiver]]
        case = "*test_broken"
        target = "host/*"
        compiler = ["gcc>=1,<99", "clang>=1,<99"]
        kind = "compile"
        ticket = "T-1"
        """,
    )
    run = project.run(tests, "-k", "not body", "--prebuilt", project.folder / "out1", "--tx", machine(CXX="none"))
    found = {name: case["status"] for name, case in run.cases.items()}
    assert found == {"test_right": "pass", "test_wrong": "fail", "test_broken": "known"}, run.output
    assert project.lanewise("replay", "out2").code == 1


def test_a_lost_machine_costs_no_case(project, machine):
    project.install_stand_in()
    project.write(
        "conftest.py",
        """
        import os, signal
        def pytest_runtest_call():
            if "DOOMED" in os.environ:
                os.kill(int(os.environ["SERVER_PID"]), signal.SIGKILL)
                os.kill(os.getpid(), signal.SIGKILL)
        """,
    )
    tests = project.sample("launching"), "--device", "standin"
    run = project.run(*tests, "--tx", machine(DOOMED="1"), "--tx", machine())
    assert (run.code, [case["status"] for case in run.outcomes]) == (0, ["pass"] * 40), run.output
    assert "was lost" in run.output
    run = project.run(*tests, "--tx", machine(DOOMED="1"))
    assert (run.code, run.complete, "no worker is left" in run.output) == (2, False, True), run.output


def test_a_killed_controller_leaves_nothing_on_a_machine(project, machine):
    project.install_stand_in()
    os.mkfifo(pipe := project.folder / ".pipe")
    project.write(
        "test_a.py",
        f"""
        import os, time
        def test_a(device):
            with open({str(pipe)!r}, "w") as pipe:
                print(os.getcwd(), file=pipe, flush=True)
                time.sleep(60)
        """,
    )
    address = machine()
    controller = project.start("lanewise", "run", "test_a.py", "--device", "standin", "--tx", address)
    with pipe.open() as worker:
        scratch = Path(worker.readline().strip())
        controller.kill()
        controller.communicate()
        assert select.select([worker], [], [], 10)[0]  # which it closes
    # The server is free for the next run.
    assert project.run(project.sample("launching"), "--device", "standin", "--tx", address).code == 0
    deadline = time.monotonic() + 10
    while scratch.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not scratch.exists()


def test_a_machine_with_another_compiler_is_refused(project, machine):
    project.install_stand_in()
    run = project.run(
        "warp/test_vote.py", "--device", "standin", "--tx", machine(), "--tx", machine(STANDIN_VERSION="2")
    )
    assert (run.code, run.lines) == (6, [])
    assert "differs from the first: its standin has the compiler standin 2" in run.output


def test_a_machine_that_does_not_answer_is_named(project):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        run = project.run("warp/test_vote.py", "--tx", f"socket={address}")
    assert (run.code, f"{address} does not answer" in run.output) == (6, True), run.output


def test_a_worker_means_the_same_tests_and_configuration_as_the_controller(project, machine):
    project.install_stand_in()
    waiver = "case='*test_waived'\ntarget='standin/*'\ncompiler='standin==1.0'\nkind='mismatch'\nreason='r'"
    project.write("lanewise.toml", f"[[waiver]]\n{waiver}")
    project.write("pytest.ini", "[pytest]")
    project.write("sub/warp/test_masks.py", "def test_waived(device): assert False")
    project.folder /= "sub"
    options = "--device=standin", "--triage=0", "--tx", machine()
    (case,) = project.run("warp/", *options).outcomes
    assert (case["status"], case["rerun"].split()[2]) == ("known", "./warp/test_masks.py::test_waived")
    project.write(".git", "")  # which ends the search here, and does not travel
    assert [case["status"] for case in project.run("warp/", *options).outcomes] == ["fail"]
    (case,) = project.run("builtin:warp/test_masks.py::test_numbering[size=32]", *options).outcomes
    assert case["rerun"].startswith("lanewise run 'builtin:warp/")
