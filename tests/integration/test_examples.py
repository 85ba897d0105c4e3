"""Each example does what it says, and fails when it should."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
CASE = "warp/test_masks.py::test_numbering[size=32]"


@pytest.fixture
def project(project, host):
    shutil.copytree(EXAMPLES, project.folder, dirs_exist_ok=True)
    project.environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return project


def script(project, name, *arguments):
    command = [project.folder / name, *arguments]
    return subprocess.run(command, cwd=project.folder, env=project.environment, capture_output=True, text=True)


def test_a_runner_passes_until_it_loses_its_device(project):
    first = script(project, "set_up_a_runner.sh", "host:32", CASE)
    assert first.returncode == 0, first
    project.environment["CXX"] = "no-such-compiler"
    assert script(project, "set_up_a_runner.sh", "host:32", CASE).returncode == 6
    assert [page.read_text()[:11] for page in project.folder.glob("lanewise-results/*/report.md")] == ["## ACCEPTED"]


def test_a_drop_that_miscompiles_is_blocked(project):
    old, new = project.toolchain("old"), project.toolchain("new", rewrite="sed 's/x], 1)/x], 2)/'")
    gate = script(project, "qualify_a_drop.sh", old, new, "test_swap.py", "--device", "host:32", "--triage=0")
    assert gate.returncode == 1, gate
    regressions = json.loads((project.folder / "drop" / "diff.json").read_text())["regressions"]
    assert [(each["id"], each["new"]["kind"]) for each in regressions] == [("test_swap.py::test_swap", "mismatch")]


def test_a_drop_that_cannot_run_is_not_judged(project):
    gate = script(project, "qualify_a_drop.sh", "absent", "absent", "test_swap.py", "--device", "host:32")
    assert (gate.returncode, (project.folder / "drop" / "diff.json").exists()) == (2, False)


def test_a_kernel_and_an_atom_pass_and_a_wrong_layout_does_not(project):
    atom = (EXAMPLES / "test_new_atom.py").read_text().replace("fma.m2n16k1", "wrong")
    project.write("test_wrong.py", atom.replace("LANES, ((0, 1), 0)", "((2, 16), 1), ((1, 0), 0)"))
    run = project.run("test_swap.py", "test_new_atom.py", "test_wrong.py", "--device", "host:32", "--triage=0")
    seen = {(case["id"].partition("::")[0], case.get("kind", case["status"])) for case in run.outcomes}
    assert seen == {("test_swap.py", "pass"), ("test_new_atom.py", "pass"), ("test_wrong.py", "mismatch")}, run.output


def test_the_tensor_core_kernel_builds_with_or_without_its_plain_name(project, lacking):
    project.write("test_mangled.py", (EXAMPLES / "test_tensor_core.py").read_text().replace('extern "C" ', ""))
    built = project.run("test_tensor_core.py", "test_mangled.py", "--target", "sm_80", command="build")
    if built.code == 6:
        lacking(built.output)
    seen = {(case["id"].partition("::")[0], case.get("kind", case["status"])) for case in built.outcomes}
    assert seen == {("test_tensor_core.py", "pass"), ("test_mangled.py", "pass")}, built.output


def test_the_template_and_the_triton_kernel_pass(project, need, need_triton):
    need("sim:gfx942")
    run = project.run("test_reduce.py", "test_matmul.py", "--device", "sim:gfx942,host:32")
    seen = Counter((case["device"], case["status"]) for case in run.outcomes)
    assert seen == {("sim:gfx942", "pass"): 3, ("host:32", "pass"): 2, ("host:32", "skip"): 1}, run.output


def test_the_tensor_core_kernel_passes_on_a_gpu(project, need):
    need("cuda")
    run = project.run("test_tensor_core.py", "--device", "cuda")
    assert run.code == 0, run.output


def test_two_atoms_with_one_name_are_refused(project):
    atom = (EXAMPLES / "test_new_atom.py").read_text()
    project.write("test_same.py", atom)
    project.write("test_wrong.py", atom.replace("LANES, ((0, 1), 0)", "((2, 16), 1), ((1, 0), 0)"))
    assert project.run("test_new_atom.py", "test_same.py", "--device", "host:32").code == 0
    run = project.run("test_wrong.py", "test_new_atom.py", "--device", "host:32")
    assert (run.code, run.outcomes) == (2, []), run.output
    assert "two different values of atom are both called fma.m2n16k1.f32.f16.f16" in run.output


def test_the_back_end_installs_and_traps_what_the_host_lets_by(project):
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    installed = project.module("pip", "install", *offline, "--target", "site", "./backend")
    assert installed.code == 0, installed.output
    project.add_to_path("site")
    project.write(
        "test_overflow.py",
        """
        import numpy as np
        from lanewise import Kernel, Out

        NEXT = Kernel("next", cuda='extern "C" __global__ void next(int x, int* y) { *y = x + 1; }')

        def test_overflow(device):
            device.launch(NEXT, np.int32(2**31 - 1), Out(1, np.int32), threads=1)
        """,
    )
    run = project.run("test_swap.py", "test_overflow.py", "--device", "host:32", "--device", "ubsan", "--triage=0")
    assert [(case["device"], case.get("kind", case["status"])) for case in run.outcomes] == [
        ("host:32", "pass"),
        ("ubsan", "crash"),
        ("host:32", "pass"),
        ("ubsan", "pass"),
    ], run.output


def test_the_compiler_installs_and_builds_with_llc(project, lacking):
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    installed = project.module("pip", "install", *offline, "--target", "site", "./compiler")
    assert installed.code == 0, installed.output
    project.add_to_path("site")
    # clang stops before the code generator, so it is llc that finds this constraint impossible.
    bad = 'asm volatile("" :: "n"(x[0])); y[threadIdx.x] ='
    project.write("test_bad.py", (EXAMPLES / "test_swap.py").read_text().replace("y[threadIdx.x] =", bad))
    built = project.run("test_swap.py", "test_bad.py", "--target", "sm_90", "--compiler", "clang-llc", command="build")
    if built.code == 6 and "there is no compiler" not in built.output:
        lacking(built.output)
    bad, good = built.outcomes
    assert (good["status"], bad["kind"]) == ("pass", "compile"), built.output
    assert "llc ended with status 1" in bad["detail"]
    assert [stage["name"] for stage in built.lines[0]["devices"][0]["compiler"]["stages"]] == ["clang-llc", "ptxas"]


def test_the_readmes_kernel_passes_under_plain_pytest(project):
    (text,) = re.findall(r"```python\n(.*?)```", (EXAMPLES.parent / "README.md").read_text(), re.DOTALL)
    plain = project.pytest(project.write("test_readme.py", text), "--lw-device", "host:32")
    assert (plain.code, "1 passed" in plain.output) == (0, True), plain.output
