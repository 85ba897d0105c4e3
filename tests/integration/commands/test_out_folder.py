"""The folder of `--out`: what `--overwrite` removes, and one command at a time."""

import time

import pytest

from lanewise.commands import main

TESTS = "import lanewise\nK = lanewise.Kernel('k', cuda='')\ndef test_a(device): device.launch(K, threads=1)"
RUN = "run", "test_a.py", "--device=standin", "--out=out"
FINDING = '"""A program that `lanewise fuzz` found and reduced."""\n'
USERS = {"notes.txt", "report.pdf", "replays/mine/a.txt", "findings/test_mine.py", "selftest.jsonl"}


@pytest.fixture
def project(project, monkeypatch):
    project.install_stand_in()
    project.write("test_a.py", TESTS)
    monkeypatch.chdir(project.folder)
    return project


def files(project):
    out = project.folder / "out"
    return {str(path.relative_to(out)) for path in out.rglob("*") if path.is_file() or not any(path.iterdir())}


def test_overwrite_removes_all_of_the_old_run_and_nothing_else(project):
    assert project.lanewise("build", "test_a.py", "--target=standin/sm_90", "--out=out").code == 0
    assert (main(["report", "out"]), main(["diff", "out", "out", "--out=out"])) == (0, 0)
    left = "pack.zip.partial", "replays/whole/replay.json", "replays/cut-0123abcd/kernel.cu"
    for name in (*USERS, *left, "findings/replays/a/replay.json", "findings/__pycache__/test_xor.cpython-311.pyc"):
        project.write(f"out/{name}", "")
    project.write("out/findings/test_xor.py", FINDING)
    before = files(project)
    assert (project.lanewise(*RUN, "--device=standin:9", "--overwrite").code, files(project)) == (6, before)
    assert project.lanewise(*RUN, "--prebuilt=out", "--overwrite").code == 0
    assert files(project) == USERS | {"results.jsonl", "pack.zip"}
    assert project.lanewise(*RUN, "--overwrite").code == 0
    assert files(project) == USERS | {"results.jsonl"}


def test_the_tests_that_a_run_reads_stay(project):
    project.write("out/results.jsonl", "earlier")
    project.write("out/findings/test_xor.py", FINDING + TESTS)
    assert project.lanewise("run", "out/findings", *RUN[2:], "--overwrite").code == 0
    assert "findings/test_xor.py" in files(project)


def test_files_in_a_folder_that_held_no_run_are_the_users(project):
    project.write("out/report.md", "mine")
    assert (project.lanewise(*RUN, "--overwrite").code, files(project)) == (0, {"report.md", "results.jsonl"})


def test_a_folder_takes_one_command_at_a_time_and_is_free_once_that_is_killed(project):
    project.run("test_a.py", "--device=standin", "--shard=1/1")
    project.write("test_waits.py", "import time\ndef test_a(device): open('began', 'w'); time.sleep(120)")
    first = project.start("lanewise", "run", "test_waits.py", *RUN[2:])
    try:
        while first.poll() is None and not (project.folder / "began").exists():
            time.sleep(0.02)
        before = project.results("out")
        for second in (project.lanewise(*RUN), project.lanewise(*RUN, "--overwrite")):
            assert (second.code, "another run is writing to" in second.output) == (4, True), second.output
        for command in ("fuzz --programs=1", "merge out1", "selftest", "bisect --toolchain=. --toolchain=."):
            done = project.lanewise(*command.split(), "--out=out", "--overwrite")
            assert (done.code, "another run is writing to" in done.output) == (4, True), done.output
        assert project.results("out") == before
    finally:
        first.kill()
        first.communicate()
    assert (main(["merge", "out1", "--out=out", "--overwrite"]), files(project)) == (0, {"results.jsonl"})
