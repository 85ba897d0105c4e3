"""A user's headers. Whatever is run, from the cache, a pack or a replay folder, was built from the right ones."""

import pytest

from lanewise.support.includes import included_digest, may_include_own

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


TEXT = '#include %s\nextern "C" __global__ void k(int* y) { *y = VALUE; }'
ONE = """
    import numpy as np
    from pathlib import Path
    from lanewise import Kernel, Out, assert_exact
    KERNEL = Kernel("k", cuda=%s, options=%r)
    def test_one(device): assert_exact(device.launch(KERNEL, Out(1, np.int32), threads=1)[0], np.int32([1]))
"""


def expecting_one(project, source, options=""):
    """A test that passes if VALUE is 1, in a project with a cache of its own."""
    project.environment["LANEWISE_CACHE"] = str(project.folder / "cache")
    return project.write("test_a.py", ONE % (source, options))


@pytest.mark.parametrize(
    "line",
    [
        '\ufeff#include "value.h"',
        '/* first */ #include "value.h"',
        '#include /* then */ "value.h"',
        '#inc\\\nlude "value.h"',
        "#include_next <value.h>",
        '#import "value.h"',
        "#if __has_include(<value.h>)",
    ],
)
@pytest.mark.parametrize("linked", [False, True])
def test_an_edit_shows_however_the_header_is_named(project, line, linked):
    project.write("store/outer.h" if linked else "include/outer.h", line)
    digests = set()
    for value in "12":
        project.write("include/value.h", value)
        if not (outer := project.folder / "include/outer.h").exists():
            outer.symlink_to("../store/outer.h")
        digests.add(included_digest("cuda", '#include "include/outer.h"', [], project.folder))
    assert len(digests) == 2


def test_a_comment_may_name_what_no_file_could_be_called(tmp_path):
    assert included_digest("cuda", f'// #include "{"x" * 5000}"', [], tmp_path) == ""


def test_a_pack_knows_a_header_that_the_runs_options_find(project, host):
    project.write("include/value.h", "#define VALUE 1")
    tests = expecting_one(project, repr(TEXT % "<value.h>"))
    project.lanewise("build", tests, "--target", "host:32", "--compiler-option=-Iinclude", "--out", "pack")
    assert project.run(tests, "--prebuilt", "pack").code == 0
    project.write("include/value.h", "#define VALUE 2")
    assert "is not in the pack" in project.run(tests, "--prebuilt", "pack").cases["test_one"]["detail"]


@pytest.mark.parametrize("variable", ["CPATH", "CPLUS_INCLUDE_PATH"])
def test_no_header_is_found_where_an_edit_would_not_show(project, host, variable):
    project.write("include/value.h", "#define VALUE 1")
    project.environment[variable] = "include"
    run = project.run(expecting_one(project, repr(TEXT % "<value.h>")), "--device", "host:32", "--triage", "0")
    assert run.cases["test_one"]["kind"] == "compile"


@pytest.mark.parametrize("namesake", ["value.h", "other/value.h"])
def test_a_namesake_is_not_taken_for_the_header_beside_a_kernels_file(project, host, namesake):
    project.write("src/k.cu", TEXT % '"value.h"')
    project.write("src/value.h", "#define VALUE 2")
    project.write(namesake, "#define VALUE 1")
    tests = expecting_one(project, 'Path("src/k.cu")', "-Iother")
    case = project.run(tests, "--device", "host:32").cases["test_one"]
    assert (case["kind"], f"{namesake} instead; rename one" in case["detail"]) == ("error", True)
    project.write("src/value.h", "#define VALUE 1")
    assert project.run(tests, "--device", "host:32").code == 0


def test_a_header_that_is_saved_during_its_build_is_not_cached_as_the_old_one(project, host):
    project.write("value.h", "#define VALUE 2")
    project.write("saved.h", "#define VALUE 1")
    saving = '{ t=$(cat); case "$t" in *value.h*) [ -e saved.h ] && mv saved.h value.h;; esac; printf "%s\\n" "$t"; }'
    arguments = "--device", "host:32", "--toolchain", project.toolchain("drop", rewrite=saving), "--triage", "0"
    tests = expecting_one(project, repr(TEXT % '"value.h"'))
    assert "changed while it was being compiled" in project.run(tests, *arguments).cases["test_one"]["detail"]
    project.write("value.h", "#define VALUE 2")
    assert project.run(tests, *arguments).cases["test_one"]["kind"] == "mismatch"


def test_a_replay_compiles_the_recorded_header_or_none(project, host):
    project.write("value.h", "#define VALUE 2")
    run = project.run(expecting_one(project, repr(TEXT % '"value.h"'), "-Iinclude"), "--device", "host:32")
    replay = "replay", "out1", "--toolchain", project.toolchain("drop")
    project.write("value.h", "#define VALUE 1")
    shadowed = project.lanewise(*replay)
    assert (shadowed.code, "is not the recorded header" in shadowed.output) == (2, True), shadowed.output
    (project.folder / "value.h").unlink()
    assert "fails: 1 of 1" in project.lanewise(*replay).output
    (project.folder / "out1" / run.cases["test_one"]["replay"] / "include/value.h").write_text('#include "lost.h"')
    assert project.lanewise(*replay).code == 2
