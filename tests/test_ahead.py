"""Compiling ahead: users' own kernels, and the bounds on what waits in memory."""

import threading
from concurrent.futures import Future

import pytest

from lanewise import Kernel
from lanewise.backends import nvidia_targets
from lanewise.build import ahead
from lanewise.build.builder import Builder
from lanewise.build.includes import may_include_own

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
        return b""

    builder = Builder(nvidia_targets.capabilities("sm_80"), compile_unit, threads=0)
    once, often, *others = (Kernel(f"k{number}", cuda="") for number in range(200))
    for kernel in (once, *(each for other in others for each in (other, often)), once):
        builder.build(kernel)
    assert (compiled.count("k0"), compiled.count("k1"), len(compiled)) == (2, 1, 201)


HEADERS = """
    import os, pathlib, numpy as np, pytest
    from lanewise import Kernel, Out

    BODY = "#include <value.h>\\n%s void k(%s int* y) { *y = VALUE; }"
    KERNEL = Kernel("k", cuda=BODY % ('extern "C" __global__', ""), opencl=BODY % ("kernel", "global"))

    @pytest.mark.parametrize("folder", ["elsewhere", "."])
    @pytest.mark.parametrize("value", os.environ["VALUES"].split())
    def test_header(device, monkeypatch, value, folder):
        pathlib.Path("include/value.h").write_text(f"#define VALUE {value}")
        monkeypatch.chdir(folder)
        assert device.launch(KERNEL, Out(1, np.int32), threads=1)[0] == int(value)
"""


@pytest.mark.parametrize("device", ["host:32", "sycl:cpu"])
def test_a_kernel_has_its_header_as_it_is_at_the_launch_wherever_the_test_has_gone(project, need, device):
    need(device)
    project.write("include/value.h", "#define VALUE 1")
    project.write("elsewhere/include/value.h", "#define VALUE -1")
    for values in ("2 3", "4"):
        project.environment |= {"VALUES": values, "LANEWISE_CACHE": str(project.folder / "cache")}
        run = project.run(project.write("test_a.py", HEADERS), "--device", device, "--compiler-option=-Iinclude")
        assert run.code == 0, run.output


WANDERING = """
    import os, pathlib, numpy as np
    from lanewise import Kernel, Out, assert_exact

    TEXT = '#include <value.h>\\nextern "C" __global__ void k(int* y) { *y = VALUE; }'
    KERNEL = Kernel("k", cuda=TEXT, options="-Iinclude")

    def test_header(device):
        os.chdir(pathlib.Path(__file__).with_name("elsewhere"))
        (y,) = device.launch(KERNEL, Out(1, np.int32), threads=1)
        assert_exact(y, np.int32([1]))
"""


def test_a_pack_is_searched_with_the_runs_header_wherever_the_test_has_gone(project, host):
    project.write("include/value.h", "#define VALUE 1")
    project.write("elsewhere/include/value.h", "#define VALUE -1")
    built = project.lanewise("build", project.write("test_a.py", WANDERING), "--target", "host:32", "--out", "pack")
    assert built.code == 0, built.output
    run = project.run("test_a.py", "--prebuilt", "pack")
    assert run.code == 0, run.output


def test_a_replay_folder_gets_the_runs_header_wherever_the_test_has_gone(project, host):
    project.write("include/value.h", "#define VALUE 2")
    project.write("elsewhere/include/value.h", "#define VALUE 1")
    run = project.run(project.write("test_a.py", WANDERING), "--device", "host:32")
    (header,) = (project.folder / "out1" / run.cases["test_header"]["replay"]).rglob("value.h")
    assert header.read_text() == "#define VALUE 2"


@pytest.mark.parametrize(
    ("text", "options", "may"),
    [
        ("#include <cuda_fp16.h>", [], False),
        ("", ["-Ihere"], False),
        ("#include <mine.h>", ["-I", "here"], True),
        ('#include "mine.h"', [], True),
        ("#include MINE", [], True),
        ("", ["--pre-include=mine.h"], True),
    ],
)
def test_what_could_read_a_users_file(text, options, may):
    assert may_include_own(text, options) is may


def test_a_process_that_starts_during_a_test_has_the_runs_folder_and_variables(project):
    project.install_stand_in()
    tests = """
        import pathlib
        from lanewise import Kernel
        def test_a(device, monkeypatch, tmp_path):
            pathlib.Path("kill_the_compiler").touch()
            device._connection.distrust()
            monkeypatch.chdir(tmp_path)
            monkeypatch.setenv("STANDIN_REJECT", "text")
            monkeypatch.setenv("STANDIN_BROKEN", "1")
            device.launch(Kernel("k", cuda="text"), threads=1)
        """
    run = project.run(project.write("test_a.py", tests), "--device", "standin")
    assert (run.code, project.logged("compiled.log")) == (0, ["sm_90 k"] * 2), run.output
