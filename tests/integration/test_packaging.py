"""The project as others install it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHIPPED = ("harness", "backends", "commands", "kernels", "suites")
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "-q"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    for name in SHIPPED:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@localhost commit -qm all"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", folder, f"git+file://{clone}"], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_under_one_name(clone, wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = [path.relative_to(clone) for name in SHIPPED for path in (clone / name).rglob("*") if path.is_file()]
    assert packed == {f"lanewise/{path.as_posix().removeprefix('harness/')}" for path in files}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_example_and_the_suites(project, host, clone, wheel, source):
    origin = wheel if source == "wheel" else f"git+file://{clone}"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", project.folder / "site", origin], check=True)
    project.add_to_path("site")
    project.write(
        "test_where.py", f"import lanewise\ndef test_it(): assert {os.fspath(project.folder)!r} in lanewise.__file__"
    )
    shutil.copy(ROOT / "examples" / "test_swap.py", project.folder)
    plain = project.pytest("test_where.py", "test_swap.py", "--lw-device", "host:32")
    assert (plain.code, "2 passed" in plain.output) == (0, True), plain.output
    case = "warp/test_masks.py::test_numbering[size=32]"
    run = project.run(case, "--device", "host:32")
    assert (run.code, run.lines[1]["id"]) == (0, case)


def test_the_wheel_can_fuzz_and_plant_a_fault(project, host, wheel):
    subprocess.run([*PIP, "install", *OFFLINE, "--target", project.folder / "site", wheel], check=True)
    project.add_to_path("site")
    fuzz = project.run("--device", "host:32", "--programs", "2", command="fuzz")
    assert (fuzz.code, [case["status"] for case in fuzz.outcomes]) == (0, ["pass", "pass"]), fuzz.output
    selftest = project.lanewise("selftest", "--device", "host:32", "wrong-swizzle-bit")
    assert (selftest.code, "1 of 1 faults caught" in selftest.output) == (0, True), selftest.output


def test_the_wheel_builds_a_template_with_the_toolkits_libraries(project, lacking, wheel):
    subprocess.run([*PIP, "install", *OFFLINE, "--target", project.folder / "site", wheel], check=True)
    project.add_to_path("site")
    shutil.copy(ROOT / "tests" / "samples" / "with_libraries.cu", project.folder)
    built = project.run(f"{project.sample('real_files')}::test_libraries", "--target", "sm_90", command="build")
    if built.code == 6:
        lacking(built.output)
    assert (built.code, built.cases["test_libraries"]["status"]) == (0, "pass"), built.output
