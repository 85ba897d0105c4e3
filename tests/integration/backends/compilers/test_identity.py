"""A compiler's identity covers all that shapes its output, and nothing of where it lies."""

import json
import os
import shutil
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from lanewise import Kernel
from lanewise.backends import libraries
from lanewise.backends.compilers.host import HostCompiler
from lanewise.backends.compilers.ocloc import Ocloc
from lanewise.backends.targets import host as host_targets
from lanewise.build.chain import Choice
from lanewise.build.compilers import CompilerPool
from lanewise.build.options import DeviceOptions
from lanewise.execute.discovery import connect
from lanewise.execute.offline import OfflineTarget
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, Unavailable
from lanewise.model.stages import StageOptions, Unit
from lanewise.results.devices import read_device
from lanewise.results.file import describe_device
from lanewise.support.registry import static_target

TOOLS = Path(__file__).resolve().parents[4] / ".tools"
EMPTY = 'extern "C" __global__ void k() {}'


def hashes(compiler):
    return compiler.sha256, compiler.support_sha256


def alter(file):
    """In a new file, since this one may be a link to the real one. ELF ignores what follows its end."""
    content, mode = file.read_bytes(), file.stat().st_mode
    file.unlink()
    file.write_bytes(content + b"\n")
    file.chmod(mode)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def ask_gcc(option):
    return subprocess.run(["g++", option], capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def gcc_parts(tmp_path, monkeypatch, lacking):
    """Makes a folder of links to gcc's parts, and has the compiler take them from there."""
    if not shutil.which("g++"):
        lacking("there is no g++")

    def make(name):
        (folder := tmp_path / name / "parts").mkdir(parents=True)
        for program in ("cc1plus", "as", "ld"):
            (folder / program).symlink_to(shutil.which(ask_gcc(f"-print-prog-name={program}")))
        (folder / "crtbeginS.o").symlink_to(ask_gcc("-print-file-name=crtbeginS.o"))
        needed = subprocess.run(["ldd", folder / "cc1plus"], capture_output=True, text=True).stdout.split()
        (folder / "libmpfr.so.6").symlink_to(next(word for word in needed if word.endswith("/libmpfr.so.6")))
        (folder / "include").mkdir()
        (folder / "include" / "rare.h").write_text("#define RARE 1\n")
        (folder / "my.specs").write_text("*cpp:\n+ -DSPECS")
        monkeypatch.setenv("CXX", f"g++ -B{folder}/ -specs={folder}/my.specs")
        monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
        return folder

    return make


def test_each_part_of_the_hosts_compiler_counts_and_its_place_does_not(gcc_parts):
    gcc_parts("here")
    seen = [HostCompiler(StageOptions(None, "host library")).describe()]
    folder = gcc_parts("else/where")
    assert hashes(HostCompiler(StageOptions(None, "host library")).describe()) == hashes(seen[0])
    for part in ("cc1plus", "as", "ld", "crtbeginS.o", "libmpfr.so.6", "include/rare.h", "my.specs"):
        alter(folder / part)
        seen.append(HostCompiler(StageOptions(None, "host library")).describe())
        assert hashes(seen[-1]) not in map(hashes, seen[:-1]), part
    assert all(each.reusable for each in seen)


def test_a_program_that_a_variable_leads_to_counts_and_a_script_among_them_is_never_reused(gcc_parts, monkeypatch):
    folder = gcc_parts("drop")
    monkeypatch.setenv("CXX", "g++")
    plain = HostCompiler(StageOptions(None, "host library")).describe()
    monkeypatch.setenv("COMPILER_PATH", str(folder))
    (folder / "ld").unlink()
    script(folder / "ld", f'exec {shutil.which("ld")} "$@"')
    wrapped = HostCompiler(StageOptions(None, "host library")).describe()
    assert hashes(wrapped) != hashes(plain)
    assert (plain.reusable, wrapped.reusable) == (True, False)


def test_a_part_that_is_replaced_during_a_run_ends_it_and_leaves_nothing_in_the_cache(gcc_parts, tmp_path, monkeypatch):
    folder = gcc_parts("drop")
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path / "cache"))
    with closing(
        CompilerPool(
            "lanewise.backends.compilers.host:HostCompiler", StageOptions(None, "host library"), setup=DeviceOptions()
        )
    ) as pool:
        alter(folder / "as")
        with pytest.raises(Unavailable, match=f"changed during the run: {folder}/as was modified"):
            pool.compile("k", Unit("cuda", "32", EMPTY, ("k",), ()), wait=True)
    assert not list(tmp_path.glob("cache/*/modules/*"))


def test_a_drop_behind_an_unchanged_wrapper_is_really_run(project, host):
    """The flag comes from a file outside the toolchain, and only for a kernel, so no probe can see it."""
    flags = project.folder / "flags"
    script(project.folder / "drop/bin/c++", f'case "$*" in *-DMINE*) set -- $(cat {flags}) "$@";; esac; exec c++ "$@"')
    tests = """
        import numpy as np
        from lanewise import Kernel, Out, assert_exact
        K = Kernel("k", cuda="__global__ void k(int* y) { *y = VALUE; }", options="-DMINE")
        def test_a(device): assert_exact(*device.launch(K, Out(1, np.int32), threads=1), np.int32(1))
        """
    project.environment["LANEWISE_CACHE"] = str(project.folder / "cache")
    runs = []
    for value in (1, 2):
        flags.write_text(f"-DVALUE={value}")
        runs.append(
            project.run(project.write("test_a.py", tests), "--device=host:32", "--toolchain=drop", "--triage=0")
        )
    assert [(run.code, run.cases["test_a"].get("kind")) for run in runs] == [(0, None), (1, "mismatch")]
    assert runs[0].lines[0]["devices"][0]["compiler"]["reusable"] is False


def test_what_is_behind_a_wrapper_and_beside_it_counts_but_not_its_log(gcc_parts, tmp_path):
    def described(name):
        return hashes(HostCompiler(StageOptions(tmp_path / name, "host library")).describe())

    parts = gcc_parts("real")
    script(tmp_path / "drop/bin/c++", f'echo >>"$0.log"; exec g++ -B{parts}/ "$@"')
    (tmp_path / "drop/notes").write_text("one")
    seen = [described("drop")]
    shutil.copytree(tmp_path / "drop", tmp_path / "copy")
    assert described("copy") == seen[0]
    for part in (parts / "cc1plus", tmp_path / "drop/notes"):
        alter(part)
        seen.append(described("drop"))
    assert len(set(seen)) == 3


def test_a_module_is_rebuilt_when_a_header_of_the_system_changes(tmp_path, monkeypatch):
    from lanewise.support import modules

    (system := tmp_path / "include").mkdir()
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(modules, "SYSTEM_FOLDERS", (system,))
    cache = modules.ModuleCache(CompilerInfo("cc", "1", "1", "cc", "1", system_headers=True))

    def build(header, meanwhile=lambda: None):
        (system / "rare.h").write_bytes(header)
        modules._system_headers.cache_clear()  # as in a new run
        unit = Unit("cuda", "32", "#include <rare.h>", ("k",), ())
        return cache.obtain("k", unit, lambda: meanwhile() or (system / "rare.h").read_bytes(), wait=True)

    try:
        assert [build(b"one"), build(b"three"), build(b"one", pytest.fail)] == [b"one", b"three", b"one"]
        assert build(b"four", lambda: alter(system / "rare.h")) == b"four\n"
        assert build(b"four") == b"four"
    finally:
        modules._system_headers.cache_clear()


def open_target(name, toolchain):
    return closing(OfflineTarget(name, *static_target(name), DeviceOptions(Choice(toolchain=toolchain))))


def compiler_of(name, toolchain):
    with open_target(name, toolchain) as target:
        return target.capabilities.compiler


def hard_link(source, target):
    try:
        os.link(Path(source).resolve(), target)
    except OSError:
        shutil.copy(source, target)


def test_each_header_of_nvrtc_counts_and_so_do_its_builtins(tmp_path, lacking):
    library, header = (
        libraries.in_wheel(*each)
        for each in (("nvidia-cuda-nvrtc", "libnvrtc.so.*"), ("nvidia-cuda-runtime", "cuda_fp16.h"))
    )
    if not (library and header):
        lacking("there is no NVRTC 13")
    for folder in (library.parent, header.parent):
        shutil.copytree(folder, tmp_path / folder.name, copy_function=os.symlink)
    assert hashes(compiler_of("sm_90", tmp_path)) == hashes(compiler_of("sm_90", None))

    kernel = Kernel("k", cuda=f"#include <rare/rare.h>\n{EMPTY}")
    (rare := tmp_path / "include/rare/rare.h").parent.mkdir()
    rare.write_text("")
    with open_target("sm_90", tmp_path) as target:
        target.build(kernel, [])
        seen = [target.capabilities.compiler]
        rare.write_text("#error a new release")
        with pytest.raises(Unavailable, match=r"changed during the run: .*rare\.h"):
            target.build(Kernel("k", cuda=f"// {tmp_path}\n{EMPTY}"), [])
    with open_target("sm_90", tmp_path) as target, pytest.raises(Failure, match="a new release"):
        target.build(kernel, [])
    alter(next(tmp_path.glob("lib/libnvrtc-builtins.so.*")))
    assert len(set(map(hashes, [*seen, target.capabilities.compiler, compiler_of("sm_90", tmp_path)]))) == 3


def test_hiprtcs_libraries_and_headers_count(tmp_path, lacking, monkeypatch):
    if not (rocm := TOOLS / "rocm").is_dir():
        lacking("there is no ROCm; ci/install-rocm gets one")
    (tmp_path / "lib").mkdir()
    for file in (rocm / "lib").iterdir():
        if file.name.startswith(("libhiprtc", "libamd_comgr")) and not file.is_symlink():
            hard_link(file, tmp_path / "lib" / file.name)
        else:
            (tmp_path / "lib" / file.name).symlink_to(file.readlink() if file.is_symlink() else file)
    (tmp_path / "include").mkdir()
    (tmp_path / "include/rare.h").write_text("")
    monkeypatch.setenv("AMD_COMGR_JOB_TOKEN", "secret")
    seen = [compiler_of("gfx942", tmp_path)]
    for part in (tmp_path / "include/rare.h", tmp_path / "lib/libzstd.so.1"):
        alter(part)
        seen.append(compiler_of("gfx942", tmp_path))
    assert len(set(map(hashes, seen))) == 3
    assert ("secret" in seen[0].build, seen[0].variables) == (False, ())


def test_a_library_of_oclocs_counts_and_only_variables_that_it_reads(tmp_path, lacking, monkeypatch):
    if not (TOOLS / "ocloc").is_dir():
        lacking("there is no ocloc; ci/install-ocloc gets one")
    shutil.copytree(TOOLS / "ocloc/usr/lib", tmp_path / "lib", copy_function=os.symlink)
    shutil.copytree(TOOLS / "ocloc/usr/bin", tmp_path / "bin")
    first = Ocloc(StageOptions((TOOLS / "ocloc").resolve(), "intel gpu binary")).describe()
    monkeypatch.setenv("IGC_TOKEN", "secret")
    assert replace(Ocloc(StageOptions(tmp_path, "intel gpu binary")).describe(), path=first.path) == first
    alter(next(tmp_path.glob("lib/*/libLLVMSPIRVLib.so.*")))
    assert hashes(Ocloc(StageOptions(tmp_path, "intel gpu binary")).describe()) != hashes(first)


def test_the_cpu_runtime_records_only_variables_that_it_reads(need, monkeypatch):
    def described():
        with closing(connect("sycl:cpu", DeviceOptions())) as connection:
            return connection.capabilities.compiler

    need("sycl:cpu")
    plain = described()
    for name in ("VOLCANO_JOB_TOKEN", "CL_CONFIG_PASSWORD", "CL_CONFIG_USE", "OCL_KEY"):
        monkeypatch.setenv(name, "secret")
    assert described() == plain
    monkeypatch.setenv("CL_CONFIG_USE_VECTORIZER", "False")
    steered = described()
    assert (steered.variables, "secret" in steered.build) == (("CL_CONFIG_USE_VECTORIZER",), False)
    assert hashes(steered) != hashes(plain)


def test_a_python_compiler_names_its_components_and_only_variables_that_it_reads(need, monkeypatch):
    need("dpex")
    monkeypatch.setenv("NUMBA_UPLOAD_TOKEN", "secret")
    monkeypatch.setenv("NUMBA_DPEX_OPT", "1")
    with closing(connect("dpex", DeviceOptions())) as connection:
        compiler = connection.capabilities.compiler
    assert ("secret" in compiler.build, compiler.variables) == (False, ("NUMBA_DPEX_OPT",))
    assert compiler.components["intel-opencl-rt"] == "2024.2.1"


def test_components_and_variables_survive_the_results():
    front_end = CompilerInfo("icpx", "1", "1", "icpx", "a", variables=("ICPXCFG",), reusable=False)
    compiler = CompilerInfo("cc", "1", "1", "cc", "b", components={"nvvm": "13.0.88"}, variables=("A", "B"))
    device = replace(host_targets.capabilities(32), compiler=compiler.behind(front_end))
    read = read_device(json.loads(json.dumps(describe_device("host:32", device)))).compiler
    assert (read.components, read.variables, read.reusable) == ({"nvvm": "13.0.88"}, ("A", "B"), False)
    assert read.front_ends[0].variables == ("ICPXCFG",)
