"""Compiling ahead: users' own kernels, and the bounds on what waits in memory."""

import threading
from concurrent.futures import Future

import pytest

from lanewise import Kernel
from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.build import ahead
from lanewise.build.builder import Builder
from lanewise.model.artifact import Artifact

KERNELS = """
    import time, pytest
    from pathlib import Path
    from lanewise import Kernel

    def kernel(name, first="", **more):
        return Kernel(name, cuda=f'{first}\\nextern "C" __global__ void {name}() {{}}', **more)

    GLOBAL, WIDE, SKIPPED, UNMET = kernel("g"), kernel("wide", sub_group_size=64), kernel("skipped"), kernel("unmet")
    INCLUDING, UNWRITTEN = kernel("including", '#include "later.h"'), Kernel("unwritten", cuda=Path("later.cu"))

    def test_first_waits_for_the_compiler(device):
        log, deadline = Path("compiled.log"), time.monotonic() + 60
        while not (log.exists() and len(log.read_text().splitlines()) >= 3):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        Path("later.cu").write_text('extern "C" __global__ void unwritten() {}')
        log.rename("ahead.log")

    @pytest.mark.parametrize("given", [kernel("p0"), kernel("p1")])
    def test_launches(device, given):
        for each in (given, GLOBAL, INCLUDING, UNWRITTEN):
            device.launch(each, threads=32)

    def test_wide(device): device.launch(WIDE, threads=64)

    @pytest.mark.skip
    def test_skipped(device): device.launch(SKIPPED, threads=32)

    @pytest.mark.requires(min_arch="sm_100")
    def test_unmet(device): device.launch(UNMET, threads=32)
"""


@pytest.mark.parametrize("workers", ["0", "1"])
def test_own_kernels_compile_ahead_and_once_unless_they_skip_or_read_files(project, workers):
    project.install_stand_in()
    run = project.run(project.write("test_own.py", KERNELS), "--device", "standin", "-n", workers, "--dist=loadfile")
    assert run.code == 0, run.output
    assert project.logged("ahead.log") == ["sm_90 g", "sm_90 p0", "sm_90 p1"]
    assert project.logged("compiled.log") == ["sm_90 including", "sm_90 unwritten"]


def test_jobs_keep_to_their_lead(monkeypatch):
    monkeypatch.setattr(ahead, "LEAD", 2)
    queue, done = ahead.Ahead(1), [threading.Event() for _ in range(6)]
    for number, event in enumerate(done):
        queue.add(number, event.set)
    assert done[1].wait(60)
    assert not done[2].wait(0.1)
    assert isinstance(queue.claim(1), Future)
    assert done[3].wait(60)
    assert queue.claim(5) is None
    assert done[4].wait(60)
    queue.stop(wait=True)
    assert not done[5].is_set()


def test_a_builder_keeps_only_what_it_was_asked_for_lately():
    compiled = []

    def compile_unit(name, unit, *, wait):
        compiled.extend(unit.entries)
        return Artifact(b"")

    builder = Builder(nvidia_targets.capabilities("sm_80"), compile_unit, threads=0)
    once, often, *others = (Kernel(f"k{number}", cuda="") for number in range(200))
    for kernel in (once, *(each for other in others for each in (other, often)), once):
        builder.build(kernel)
    assert (compiled.count("k0"), compiled.count("k1"), len(compiled)) == (2, 1, 201)


def test_a_process_that_starts_during_a_test_has_the_runs_folder_and_variables(project):
    project.install_stand_in()
    tests = """
        import pathlib
        from lanewise import Kernel
        def test_a(device, monkeypatch, tmp_path):
            pathlib.Path("kill_the_compiler").touch()
            device._session.restart_driver()
            monkeypatch.chdir(tmp_path)
            monkeypatch.setenv("STANDIN_REJECT", "text")
            monkeypatch.setenv("STANDIN_BROKEN", "1")
            device.launch(Kernel("k", cuda="text"), threads=1)
        """
    run = project.run(project.write("test_a.py", tests), "--device", "standin")
    assert (run.code, project.logged("compiled.log")) == (0, ["sm_90 k"] * 2), run.output


def test_the_runs_folder_is_the_first_even_if_a_module_leaves_it_as_it_is_imported(project):
    project.install_stand_in()
    project.write("lanewise.toml", 'format = 1\n[require]\ndevices = ["standin"]')
    project.write("elsewhere/nothing", "")
    tests = """
        import os
        from lanewise import Kernel
        os.chdir("elsewhere")
        def test_a(device): device.launch(Kernel("k", cuda=""), threads=1)
        """
    run = project.pytest(project.write("test_a.py", tests))
    assert (run.code, project.logged("compiled.log")) == (0, ["sm_90 k"]), run.output


def test_a_relative_cache_stays_where_the_run_began(project):
    project.install_stand_in()
    project.environment["LANEWISE_CACHE"] = "cache"
    tests = """
        from lanewise import Kernel
        def test_a(device, monkeypatch, tmp_path):
            monkeypatch.chdir(tmp_path)
            device.launch(Kernel("k", cuda=""), threads=1)
        """
    run = project.run(project.write("test_a.py", tests), "--device", "standin")
    assert (run.code, len(list(project.folder.glob("cache/v1/modules/*")))) == (0, 2), run.output  # with the empty one
