"""A replay folder goes to a vendor. It holds what the compiler read, and nothing else of the user's."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from lanewise.backends.launchers.with_dpctl import find_runtime
from lanewise.model.errors import Unavailable
from lanewise.model.stages import Unit
from lanewise.support.registry import load_backend

TOOLS = Path(__file__).parents[3] / ".tools"
INCLUDES = r"""
// #include "comment.h"
/* a long one
#include "block.h"
*/
#define TEXT "#include <string.h> #include \"quoted.h\" /*"
#if 0
#include "never.h"
#elif 1
#include "first.h"
#else
#include "otherwise.h"
#endif
#if !__has_include(<tested.h>)
#error a header is lost
#endif
#include <twice.h>
"""
BY_MACROS = r"""
#ifdef NOT_DEFINED
#include "undefined.h"
#endif
#define NAMED "named.h"
#include NAMED
#define QUOTE(name) #name
#define PASTED(n) QUOTE(parts/part_##n.h)
#include PASTED(2)
"""
READ = {
    "src/first.h": '#pragma once\n#include "../common/deep.h"\n#include "first.h"\n',
    "common/deep.h": "#define DEEP 1\n",
    "one/twice.h": "#define TWICE 1\n",
}
READ_BY_MACROS = {"src/named.h": "#define NAMED_VALUE 1\n", "one/parts/part_2.h": "#define PART 1\n"}
UNREAD = [
    *(f"src/{name}.h" for name in ("comment", "block", "quoted", "never", "otherwise", "undefined", "beside")),
    *("one/tested.h", "two/twice.h", "one/parts/part_1.h", "twice.h", "comment.h"),
]
KERNEL = """
#ifdef __OPENCL_VERSION__
kernel void k(global int* y)
#else
extern "C" __global__ void k(int* y)
#endif
{ *y = %s; }
"""
TESTS = """
    import numpy as np
    from pathlib import Path
    from lanewise import Kernel, Out, assert_exact

    def check(device, kernel): assert_exact(device.launch(kernel, Out(1, np.int32), threads=1)[0], np.int32([0]))
    def from_file(name): return Kernel("k", cuda=Path(name), opencl=Path(name), options=["-Ione", "-I", "two"])

    PLAIN = from_file("src/plain.c")
    def test_plain(device): check(device, PLAIN)
"""
MORE_TESTS = """
    def test_macros(device): check(device, from_file("src/macros.c"))
    def test_broken(device): check(device, from_file("src/broken.c"))
"""


def plant(project):
    for name, text in (READ | READ_BY_MACROS | dict.fromkeys(UNREAD, "#define SECRET\n")).items():
        project.write(name, text)
    project.write("src/plain.c", INCLUDES + KERNEL % "DEEP + TWICE")
    project.write("src/macros.c", INCLUDES + BY_MACROS + KERNEL % "DEEP + TWICE + NAMED_VALUE + PART")
    project.write("src/broken.c", INCLUDES + BY_MACROS + '#error no\n#include "absent.h"\n' + KERNEL % "1")


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def headers_of(folder):
    return {name: content.decode() for name, content in files_of(folder / "include").items()}


def script(project, folder, python=sys.executable, **variables):
    command = [python, "-B", folder / "replay.py"]
    done = subprocess.run(command, env=project.environment | variables, capture_output=True, text=True)
    return done.returncode, done.stdout.splitlines()[-1]


def forget(project, *folders):
    for name in folders:
        shutil.rmtree(project.folder / name)


@pytest.mark.parametrize("device", ["host:32", "sycl:cpu"])
def test_a_folder_has_just_the_headers_that_were_read_and_replays_from_them(project, need, device):
    need(device)
    plant(project)
    run = project.run(project.write("test_a.py", TESTS + MORE_TESTS), "--device", device)
    folders = {name: project.folder / "out1" / case["replay"] for name, case in run.cases.items()}
    assert headers_of(folders["test_plain"]) == READ | {"one/tested.h": ""}
    for name in ("test_macros", "test_broken"):
        assert headers_of(folders[name]) == READ | READ_BY_MACROS | {"one/tested.h": ""}
    assert str(project.folder).encode() not in (folders["test_macros"] / "replay.json").read_bytes()

    if device == "host:32":  # whose recorded binary needs no compiler
        latin = shutil.copytree(folders["test_plain"], project.folder / "latin")
        (latin / "kernel.cu").write_bytes(b"// caf\xe9\n" + (latin / "kernel.cu").read_bytes())
        assert "got 2" in project.lanewise("replay", latin).output
    forget(project, "src", "one", "two", "common")  # the namesakes in the current folder stay
    toolchain = ["--toolchain", project.toolchain("drop")] * (device == "host:32")
    again = project.lanewise("replay", folders["test_plain"], folders["test_macros"], *toolchain)
    assert (again.code, "got 2" in again.output, "got 4" in again.output) == (1, True, True), again.output
    assert script(project, folders["test_macros"]) == (1, "  [0]: expected 0, got 4")


def test_a_run_from_a_pack_scans_for_them(project, host):
    plant(project)
    project.lanewise("build", project.write("test_a.py", TESTS), "--target", "host:32", "--out", "pack")
    case = project.run("test_a.py", "--prebuilt", "pack").cases["test_plain"]
    assert headers_of(project.folder / "out1" / case["replay"]) == READ | {"one/tested.h": ""}


@pytest.mark.parametrize(
    ("compiler", "dialect", "arch", "namesake"),
    [
        ("nvrtc", "cuda", "sm_80", "near.h"),
        ("hiprtc", "hip", "gfx942", "one/near.h"),
        ("icpx", "sycl", "cpu", "one/near.h"),
    ],
)
def test_the_compilers_of_gpus_say_what_they_read(project, lacking, monkeypatch, compiler, dialect, arch, namesake):
    from lanewise.backends.compilers.icpx import Icpx
    from lanewise.build.compilers import CompilerPool
    from lanewise.build.options import DeviceOptions
    from lanewise.replay.probe import files_read

    plant(project)
    for name in ("near.h", "one/near.h", "one/host.h", "one/device.h"):
        project.write(name, "\n")
    monkeypatch.chdir(project.folder)
    pool = None
    if compiler == "icpx":
        build = (Icpx.find(TOOLS / "icpx") or lacking("there is no icpx; ci/install-icpx gets one")).to_spirv
    else:
        try:
            pool = CompilerPool.of(DeviceOptions().chain(load_backend(dialect)), DeviceOptions())
        except Unavailable as problem:
            lacking(str(problem))

        def build(unit):
            pool.compile(unit.text, unit, wait=True)

    connection = SimpleNamespace(
        builder=SimpleNamespace(here=project.folder, build_unit=build),
        capabilities=SimpleNamespace(compiler=SimpleNamespace(name=compiler)),
    )
    passes = '#ifdef __SYCL_DEVICE_ONLY__\n#include "device.h"\n#else\n#include "host.h"\n#endif\n'
    text = f'{INCLUDES}{BY_MACROS}{passes}#include "near.h"\n#error no\n#include "absent.h"\n'
    try:
        read = files_read(Unit(dialect, arch, text, (), ("-Isrc", "-Ione", "-Itwo")), connection, None, ask=True)
    finally:
        if pool:
            pool.close()
    expected = {*READ, *READ_BY_MACROS, namesake, "one/tested.h", "one/device.h" if dialect == "sycl" else "one/host.h"}
    assert {str(path.relative_to(project.folder)) for path in read.contents} == expected


AWKWARD = """
    import os, numpy as np
    from lanewise import Kernel, Out, assert_exact

    TEXT = '''
    #include "%s/absolute.h"
    #include <../beside/up.h>
    #include "link/linked.h"
    #include <stdint.h>
    extern "C" __global__ void k(int* y) { *y = ABSOLUTE + UP + LINKED + FORCED + sizeof(FILE_NAME) * 0; }
    ''' % os.getcwd()

    def test_a(device):
        kernel = Kernel("k", cuda=TEXT, options=["-Iempty", "-Istubs", "-I" + os.environ["OUTSIDE"]])
        assert_exact(device.launch(kernel, Out(1, np.int32), threads=1)[0], np.int32([0]))
"""


def test_headers_are_found_again_however_they_were_reached(project, host, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "outside.h").write_text("#define FORCED 8\n")
    project.write("absolute.h", "#define ABSOLUTE 1\n#define FILE_NAME __FILE__\n#include <outside.h>\n")
    project.write("beside/up.h", "#define UP 2\n")
    project.write("store/linked.h", "#define LINKED 4\n")
    project.write("stubs/stdint.h", "#include_next <stdint.h>\n")
    project.write("empty/unread.txt", "SECRET")
    (project.folder / "link").symlink_to("store")
    project.environment |= {"HOME": str(project.folder), "OUTSIDE": str(outside)}
    case = project.run(project.write("test_a.py", AWKWARD), "--device", "host:32").cases["test_a"]
    folder = project.folder / "out1" / case["replay"]
    for name, content in files_of(folder).items():
        assert project.folder.name.encode() not in name.encode() + content, name
    toolchain = project.toolchain("drop")
    forget(project, "beside", "store", "stubs", "empty", outside)
    (project.folder / "absolute.h").unlink()
    again = project.lanewise("replay", folder, "--toolchain", toolchain)
    assert (again.code, "got 15" in again.output) == (1, True), again.output


PYTHON_KERNEL = """\
# coding: latin-1
# café
import importlib, typing
import numba_dpex as dpex
from used import ONE
if typing.TYPE_CHECKING:
    import unused
TWO = importlib.import_module("by" + "_call").TWO
def never():
    import unused
@dpex.kernel
def k(item, y):
    y[0] = ONE + TWO
""".encode("latin-1")


def test_a_python_kernels_folder_has_just_the_modules_that_were_imported(project, need):
    need("dpex")
    modules = {"used.py": "ONE = 1\n", "by_call.py": "TWO = 2\n"}
    for name, text in (modules | {"unused.py": "SECRET = 0\n"}).items():
        project.write(f"src/{name}", text)
    (project.folder / "src/k.py").write_bytes(PYTHON_KERNEL)
    tests = TESTS.replace('from_file("src/plain.c")', 'Kernel("k", dpex="src/k.py:k")')
    case = project.run(project.write("test_a.py", tests), "--device", "dpex").cases["test_plain"]
    folder = project.folder / "out1" / case["replay"]
    assert (headers_of(folder), (folder / "kernel.py").read_bytes()) == (modules, PYTHON_KERNEL)


def test_source_that_is_not_utf_8_is_recorded_as_its_bytes():
    from lanewise.replay.header_search import FilesRead
    from lanewise.replay.include_tree import IncludeTree
    from lanewise.support.homes import Homes

    content = b"// caf\xe9\r\nint x = y /root/2;\r\n"
    tree = IncludeTree(FilesRead({Path("/src/a.h"): content}, [Path("/src")]), "cuda", Homes(["/root"]))
    assert (tree.files, tree.originals) == ({"include/a.h": content}, [])


def test_a_script_replays_any_bytes_and_a_replay_prints_no_control_character(project, need):
    need("sycl:cpu")
    plant(project)
    case = project.run(project.write("test_a.py", TESTS), "--device", "sycl:cpu").cases["test_plain"]
    folder = project.folder / "out1" / case["replay"]
    (folder / "kernel.cl").write_bytes(b"// caf\xe9\n" + (folder / "kernel.cl").read_bytes())
    assert script(project, folder) == (1, "  [0]: expected 0, got 2")

    about = json.loads((folder / "replay.json").read_text())
    (folder / "replay.json").write_text(json.dumps(about | {"id": "t\x1b[2J\n\ud800"}))
    (folder / "kernel.cl").write_text('#include "\x1b[31m.h"\n')
    output = project.lanewise("replay", folder).output
    assert ("\x1b" in output, output.splitlines()[0]) == (False, r"t\x1b[2J\n\ud800"), output


def test_the_launcher_finds_a_runtime_in_the_users_home(tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "HOME", str(tmp_path))
    (tmp_path / "libintelocl.so").touch()
    assert find_runtime(Path("~/libintelocl.so")) == tmp_path / "libintelocl.so"
