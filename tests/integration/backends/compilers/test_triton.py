"""Triton's kernels, from a file to a verdict, a pack and a replay."""

import shutil
import subprocess
import sys
from functools import partial
from importlib import metadata
from pathlib import Path

import pytest

OUTCOMES = {
    "test_types_from_the_arguments[none]": ("pass", ""),
    "test_types_from_the_arguments[bias]": ("pass", ""),
    "test_signature": ("pass", ""),
    "test_mismatch": ("mismatch", "1 of 1"),
    "test_refused[unaligned]": ("launch", "`x: *i32:16`, but got *i32 that is not a multiple of 16"),
    "test_refused[dtype]": ("launch", "but got *fp32"),
    "test_mistake[function]": ("launch", "has no kernel totl; it has add, stepped, total"),
    "test_mistake[constant]": ("error", "did you mean 'num_warps'"),
    "test_mistake[unset]": ("error", "needs a value for block in constants="),
    "test_mistake[size]": ("compile", "power of 2"),
}


@pytest.fixture
def file(project, need_triton):
    shutil.copy(Path(__file__).parents[3] / "samples" / "triton_kernels.py", project.folder)
    return project.sample("triton_launches")


def stages(record):
    return [(stage["name"], stage["version"]) for stage in record["stages"]]


@pytest.mark.parametrize("device", ["sim:gfx942", "cuda"])
def test_on_a_device_and_in_a_replay_folder(project, file, need, device):
    need(device)
    run = project.run(file, "--device", device)
    for name, (kind, words) in OUTCOMES.items():
        case = run.cases[name]
        assert (case.get("kind", "pass"), words in case.get("detail", "").partition("\n")[0]) == (kind, True), (
            run.output
        )
    assert stages(run.cases["test_signature"])[0] == ("triton", metadata.version("triton"))
    assert run.cases["test_mismatch"]["triage"]["optimiser_off"] == "fails"
    folder = project.folder / "out1" / run.cases["test_mismatch"]["replay"]
    assert subprocess.run([sys.executable, folder / "replay.py"], capture_output=True).returncode == 1
    for options in ((), ("--compiler", "triton")):
        again = project.lanewise("replay", folder, *options)
        assert (again.code, "1 of 1" in again.output) == (1, True), again.output


def test_a_pack_needs_a_signature_and_then_no_triton(project, file, need):
    need("sim:gfx1100")
    chosen = file, "-k", "signature or none"
    built = project.run(*chosen, "--target", "gfx1100", command="build")
    assert "needs signature=" in built.cases["test_types_from_the_arguments[none]"]["reason"]
    project.write("hidden/sitecustomize.py", "import sys\nsys.modules['triton'] = None\n")
    project.add_to_path("hidden")
    packed = project.run(file, "-k", "signature", "--device", "sim:gfx1100", "--prebuilt", "out1")
    assert (packed.code, stages(packed.cases["test_signature"])) == (0, stages(built.cases["test_signature"]))
    assert f"this tested only triton {metadata.version('triton')}" in packed.output
    without = project.run(file, "-k", "signature", "--device", "sim:gfx1100")
    assert (without.code, "its triton extra" in without.cases["test_signature"]["reason"]) == (6, True)


def test_as_the_compiler_it_has_its_ptxas_or_another_and_takes_nothing_else(project, file, lacking):
    chosen = file, project.sample("names"), "-k", "signature or plain", "--target", "sm_90", "--compiler", "triton"
    own = project.run(*chosen, command="build")
    assert {name: case["status"] for name, case in own.cases.items()} == {
        "test_signature": "pass",
        "test_right[plain]": "skip",
    }
    first, ptxas = own.lines[0]["devices"][0]["compiler"]["stages"]
    assert (first["name"], ptxas["name"], "/triton/" in ptxas["path"]) == ("triton", "ptxas", True)
    try:
        wheel = next(file for file in metadata.files("nvidia-cuda-nvcc") if file.name == "ptxas").locate().resolve()
    except metadata.PackageNotFoundError:
        lacking("the nvrtc extra is not installed")
    other = project.run(*chosen, "--assembler", wheel.parent, command="build")
    assert (other.code, other.lines[0]["devices"][0]["compiler"]["stages"][1]["path"]) == (0, str(wheel)), other.output


def test_a_kernel_in_a_package_is_rebuilt_when_any_module_that_it_imports_changes(project, need, need_triton):
    need("sim:gfx942")
    adds = "import triton\n@triton.jit\ndef {}(x):\n    return x + {}\n".format
    for package in ("src/mine", "src/mine/ops"):
        project.write(f"{package}/__init__.py", "")
    project.write("src/mine/near.py", adds("near", 1))
    project.write("elsewhere/far.py", adds("far", 10))
    project.write(
        "src/mine/ops/kernel.py",
        """
        import triton, triton.language as tl
        from far import far
        from ..near import near
        @triton.jit
        def kernel(y):
            tl.store(y, far(near(0)))
        """,
    )
    project.write(
        "test_it.py",
        """
        from lanewise import Kernel, Out
        def test_it(device):
            (y,) = device.launch(Kernel("k", triton="src/mine/ops/kernel.py:kernel"), Out(1, "i4"))
            assert y[0] == 11, f"it is {y[0]}."
        """,
    )
    project.add_to_path("elsewhere")
    run = partial(project.run, "test_it.py", "--device", "sim:gfx942", "--compiler", "triton", "--triage", "0")
    assert (first := run()).code == 0, first.output
    project.write("elsewhere/far.py", adds("far", 200))
    assert "it is 201." in run().cases["test_it"]["detail"]
    project.write("src/mine/near.py", adds("near", 30))
    assert "it is 230." in run().cases["test_it"]["detail"]
