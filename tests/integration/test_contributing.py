"""The compilers that CONTRIBUTING.md has its reader write work as they are printed."""

import re
import sysconfig
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLKIT = Path(sysconfig.get_path("purelib"), "nvidia", "cu13")


def install(project, folder):
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    installed = project.module("pip", "install", *offline, "--target", "site", folder)
    assert installed.code == 0, installed.output
    project.add_to_path("site")


def test_the_compiler_installs_and_tells_a_bad_kernel_from_a_good_one(project, lacking):
    if not (TOOLKIT / "bin" / "nvcc").exists():
        lacking("the nvcc wheel is not installed")
    page = (ROOT / "CONTRIBUTING.md").read_text()
    files = re.findall(r"Create `(mycc/\S+)`.*?```\w+\n(.*?) *```", page, re.DOTALL)
    (project.folder / "mycc").mkdir()
    for name, text in files:
        project.write(name, textwrap.dedent(text))
    install(project, "./mycc")

    swap = (ROOT / "examples" / "test_swap.py").read_text()
    project.write("test_good.py", swap)
    project.write("test_bad.py", swap.replace("y[threadIdx.x] =", "undeclared ="))
    options = ["--target", "sm_90", "--compiler", "mycc", "--toolchain", str(TOOLKIT)]
    built = project.run("test_bad.py", "test_good.py", *options, command="build")
    bad, good = built.outcomes
    assert (bad["kind"], good["status"]) == ("compile", "pass"), built.output
    assert "undeclared" in bad["detail"]
    assert [stage["name"] for stage in built.lines[0]["devices"][0]["compiler"]["stages"]] == ["mycc", "ptxas"]


def test_the_hip_compiler_has_the_builtins_the_standard_headers_and_coverage(project, need):
    need("sim:gfx942")
    page = (ROOT / "CONTRIBUTING.md").read_text()
    files = dict(re.findall(r"Create `(my\w+/\S+)`.*?```\w+\n(.*?) *```", page, re.DOTALL))
    project.write("myhip/pyproject.toml", files["mycc/pyproject.toml"].replace("mycc", "myhip"))
    project.write("myhip/lanewise_myhip.py", files["myhip/lanewise_myhip.py"])
    install(project, "./myhip")
    for name in ("test_reduce.py", "reduce.cu"):
        project.write(name, (ROOT / "examples" / name).read_text())
    shuffle = "warp/test_shuffle.py::test_idx[type=f16-size=64-width=16]"
    run = project.run("test_reduce.py", shuffle, "--device", "sim:gfx942", "--compiler", "myhip")
    assert run.code == 0, run.output
    assert {(case["status"], "s_endpgm" in case["covers"]) for case in run.outcomes} == {("pass", True)}
