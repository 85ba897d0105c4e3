"""--compiler and --assembler in each command, with NVIDIA's real compilers and a stand-in for the GPU."""

import hashlib
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from lanewise.backends.compilers import cuda_toolkit
from lanewise.model.errors import Unavailable

CASES = """
    import numpy as np
    from lanewise import Kernel

    PLAIN = Kernel("plain", cuda='extern "C" __global__ void plain(int x) {}')

    def test_plain(device):
        device.launch(PLAIN, np.int32(1), threads=1)
"""
PLAIN, UNLUCKY = "test_plain.py", "test_unlucky.py"


@pytest.fixture(scope="module")
def ptxas(lacking):
    try:
        return cuda_toolkit.find("ptxas", None)
    except Unavailable as problem:
        lacking(problem.cause)


@pytest.fixture(scope="module")
def project(shared_project, ptxas):
    """With three assemblers: `good`, `buggy`, which rejects one kernel, and `old`, which takes only PTX 7.0."""
    project = shared_project
    project.install_stand_in()
    project.write("site/standin-1.dist-info/entry_points.txt", "[lanewise.backends]\nstandin = takes_ptx:BACKEND\n")
    shutil.copy(Path(__file__).parents[2] / "samples" / "takes_ptx.py", project.folder / "site")
    project.write(PLAIN, CASES)
    project.write(UNLUCKY, CASES.replace("plain", "unlucky"))
    for name, first in {
        "good": "",
        "buggy": 'for word; do case $word in *.ptx) grep -q unlucky "$word" && echo bug && exit 1; esac; done',
        "old": "case $1 in --help) echo --list-version;; --list-version) echo 7.0; exit; esac",
    }.items():
        script = project.write(f"{name}/bin/ptxas", f'#!/bin/sh\n{first}\nexec {shlex.quote(str(ptxas))} "$@"\n')
        (project.folder / script).chmod(0o755)
    return project


def stages(run):
    return run.lines[0]["devices"][0]["compiler"]["stages"]


def names(run):
    return [stage["name"] for stage in stages(run)]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("build --target sm_90 --compiler gcc", ["there is no compiler 'gcc'", "nvcc, nvrtc"]),
        ("build --target gfx942 --compiler nvcc", ["nvcc cannot build for hip", "for hip: hiprtc, clang, hipcc"]),
        ("run --device host:32 --compiler nvcc", ["nvcc cannot build for host", "for host: c++"]),
        ("build --target gfx942 --assembler good", ["makes no PTX for hip"]),
        ("build --target sm_90 --assembler driver --compiler-option=-Xptxas=-O1", ["would ignore -Xptxas=-O1"]),
        ("build --target sm_90 --assembler old", ["accepts only up to 7.0", "use a newer --assembler"]),
    ],
)
def test_a_chain_that_cannot_work_is_refused_before_the_first_case(project, command, said):
    verb, *options = command.split()
    run = project.run(PLAIN, *options, command=verb)
    assert (run.code, run.cases) == (6, {}), run.output
    assert [words for words in said if words not in run.output] == [], run.output


@pytest.fixture(scope="module")
def packed(project):
    chain = "--compiler", "nvcc", "--assembler", "good"
    built = project.lanewise("build", PLAIN, "--target", "standin/sm_90", *chain, "--out", "nvcc", out="nvcc")
    assert built.code == 0, built.output
    return built


@pytest.fixture(scope="module")
def from_a_toolkit(project, ptxas):
    options = "--target", "standin/sm_90", "--toolchain", ptxas.parents[1], "--assembler", "driver"
    built = project.lanewise("build", PLAIN, *options, "--out", "nvrtc", out="nvrtc")
    assert built.code == 0, built.output
    return built


def test_results_record_every_stage(project, packed):
    assert names(packed) == ["nvcc", "ptxas"]
    for stage in stages(packed):
        assert stage["sha256"] == hashlib.sha256(Path(stage["path"]).read_bytes()).hexdigest()
        assert f"V{stage['version']}\n" in subprocess.check_output([stage["path"], "--version"], text=True)
    assert stages(packed)[1]["path"] == str(project.folder / "good/bin/ptxas")
    assert [packed.lines[0]["options"][name] for name in ("compiler", "assembler")] == ["nvcc", "good"]


def test_a_folder_with_nvcc_and_nvrtc_tests_nvrtc_and_says_so(from_a_toolkit):
    assert names(from_a_toolkit)[0] == "nvrtc"
    assert "tests the toolchain's nvrtc; to test its nvcc, pass --compiler nvcc" in from_a_toolkit.output


def test_a_pack_keeps_its_chain(project, packed):
    run = project.run(PLAIN, "--prebuilt", "nvcc", "--device", "standin")
    assert (run.code, stages(run)) == (0, stages(packed)), run.output


def test_a_pack_of_ptx_is_assembled_by_the_runners_driver(project, from_a_toolkit):
    assert (names(from_a_toolkit), from_a_toolkit.lines[0]["options"]["assembler"]) == (["nvrtc", "driver"], "driver")
    run = project.run(PLAIN, "--prebuilt", "nvrtc", "--device", "standin")
    assert (run.code, names(run), stages(run)[1]["version"]) == (0, ["nvrtc", "driver"], "1.0"), run.output


def test_diff_lists_the_stages_of_two_chains(project, packed, from_a_toolkit):
    diff = project.lanewise("diff", "nvrtc", "nvcc")
    old, (new, assembler) = stages(from_a_toolkit)[0], stages(packed)
    title = f"nvrtc {old['version']} with driver to nvcc {new['version']} with ptxas {assembler['version']}"
    assert diff.code == 0, diff.output
    assert title in diff.output
    assert assembler["sha256"][:16] in diff.output


def test_a_compile_failure_names_its_chain_and_its_commands_fail_too(project, ptxas):
    chain = "--compiler", "nvcc", "--assembler", "buggy"
    run = project.lanewise("run", UNLUCKY, "--device", "standin", *chain, "--out", "bug", out="bug")
    assert (run.code, run.cases["test_unlucky"]["kind"]) == (1, "compile"), run.output
    assert " ".join(chain) in run.cases["test_unlucky"]["rerun"]
    (script,) = project.folder.glob("bug/*/*/commands.sh")
    assert [line.split()[0] for line in script.read_text().splitlines()] == ["nvcc", "ptxas"]
    assert ".entry unlucky" in next(script.parent.glob("*.ptx")).read_text()
    path = f"{project.folder}/buggy/bin:{ptxas.parent}:{project.environment['PATH']}"
    pasted = subprocess.run(["sh", "-e", script], cwd=script.parent, env={"PATH": path}, capture_output=True, text=True)
    assert (pasted.returncode, pasted.stdout) == (1, "bug\n"), pasted

    replay = project.lanewise("replay", "bug", "--assembler", "good")
    chain = "nvcc {version} with ptxas ".format(**stages(run)[0])
    assert f"recorded: compile with {chain}" in replay.output
    assert f"now: {chain}" in replay.output
    assert "0 still failing, 1 now right" in replay.output


def test_a_failure_of_the_drivers_assembler_is_replayed_with_it(project):
    run = project.lanewise("run", UNLUCKY, "--device", "standin", "--assembler", "driver", "--out", "jit")
    assert run.code == 1, run.output
    replay = project.lanewise("replay", "jit", "--compiler", "nvrtc")
    assert (replay.code, "the driver cannot assemble it" in replay.output) == (1, True), replay.output
    swapped = project.lanewise("replay", "jit", "--assembler", "good")
    assert "with driver 1.0\n" in swapped.output
    assert "nothing was changed" not in swapped.output


def test_bisect_finds_the_assembler_that_went_bad(project):
    releases = "--assembler", "good", "--assembler", "buggy"
    bisect = project.lanewise("bisect", UNLUCKY, "--device", "standin", *releases, "--out", "bisect")
    assert bisect.code == 1, bisect.output
    cases = [project.results(f"bisect/{name}")[1] for name in ("1-good", "2-buggy")]
    assert [case.get("kind", case["status"]) for case in cases] == ["pass", "compile"]
    assert "went bad in 2:" in bisect.output


def test_the_fuzzer_builds_with_the_named_compiler(project):
    run = project.run("--target", "sm_90", "--compiler", "nvcc", "--programs", "1", command="fuzz")
    assert (run.code, names(run), len(run.outcomes)) == (0, ["nvcc", "ptxas"], 1), run.output


def test_a_compiler_whose_package_is_broken_says_why(project):
    project.write("site/rotten-1.dist-info/METADATA", "Name: rotten\nVersion: 1\n")
    project.write("site/rotten-1.dist-info/entry_points.txt", "[lanewise.compilers]\nrotten = no_such_module:IT\n")
    run = project.run(PLAIN, "--target", "sm_90", "--compiler", "rotten", command="build")
    assert (run.code, "No module named 'no_such_module'" in run.output) == (6, True), run.output
