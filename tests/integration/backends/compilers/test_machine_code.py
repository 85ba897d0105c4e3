"""`lanewise build`, with the real NVRTC and nvdisasm and no GPU."""

from dataclasses import replace

import pytest

from lanewise.execute.offline import OfflineTarget
from lanewise.execute.session import DeviceOptions
from lanewise.kernels import mma
from lanewise.kernels.atoms import ATOMS
from lanewise.model.errors import Failure, Kind, Unavailable
from lanewise.support.registry import static_target

F16, FP8 = ATOMS["mma.m16n8k16.f32.f16.f16"], ATOMS["mma.m16n8k32.f32.e4m3.e4m3"]


@pytest.fixture(scope="module")
def targets(lacking):
    try:
        opened = {name: OfflineTarget(name, *static_target(name), DeviceOptions()) for name in ("sm_89", "sm_90a")}
    except Unavailable as problem:
        lacking(problem.cause)
    if opened["sm_89"].build(mma.FromRegisters(F16), []).startswith("not checked"):
        lacking("there is no nvdisasm")
    yield opened
    for target in opened.values():
        target.close()


def test_an_instruction_is_found_or_said_to_be_expanded(targets):
    assert targets["sm_89"].build(mma.FromRegisters(FP8), []) == "found: QMMA.16832.F32.E4M3.E4M3"
    assert targets["sm_90a"].build(mma.FromRegisters(FP8), []) == "expanded into: HMMA.16816.F32"


def test_another_instruction_in_its_place_fails(targets):
    impostor = replace(F16, name="impostor", instruction=ATOMS["mma.m16n8k16.f32.bf16.bf16"].instruction)
    with pytest.raises(Failure, match=r"(?s)the machine code has no .*it has .*HMMA.16816.F32.BF16") as caught:
        targets["sm_90a"].build(mma.FromRegisters(impostor), [])
    assert caught.value.kind is Kind.COMPILE


def test_a_build_runs_no_test_and_says_when_it_could_not_check(project, targets):
    project.write(
        "site/sitecustomize.py",
        """
        import shutil
        from lanewise.backends import libraries
        in_wheel = libraries.in_wheel
        libraries.in_wheel = lambda wheel, file: None if file == "nvdisasm" else in_wheel(wheel, file)
        shutil.which = lambda name, path=None: None
        """,
    )
    project.add_to_path("site")
    project.write(
        "test_own.py",
        """
        from lanewise import Kernel
        BAD = Kernel("k", cuda="__global__ void k() { nonsense; }")
        def test_own(device):
            raise SystemExit(BAD)
        """,
    )
    atom = f"mma/test_mma.py::test_registers[atom={F16.name}-registers=zero-inputs=exact]"
    run = project.run(atom, "test_own.py", "--target", "sm_80", command="build")
    checked, own = run.lines[1:-1]
    assert (checked["status"], checked["execution"]) == ("pass", "compiled")
    assert checked["machine_code"].startswith("not checked: there is no nvdisasm")
    assert "not checked" in run.output
    assert (run.code, own["kind"]) == (1, "compile")


@pytest.mark.parametrize(
    ("target", "code", "words"), [("sm80", 4, "did you mean 'sm_80'"), ("sm_70", 6, "but not sm_70")]
)
def test_a_target_that_cannot_be_built_for(project, targets, target, code, words):
    if target in targets["sm_89"].capabilities.compiler.archs:
        pytest.skip("this NVRTC still builds for sm_70")
    run = project.run("mma/test_wmma.py", "--tier", "smoke", "--target", target, command="build")
    assert (run.code, words in run.output) == (code, True), run.output


def test_only_an_nvidia_gpu_can_pose_as_another(project, host):
    run = project.run("warp/test_masks.py", "--device", "host:32", "--as", "sm_75")
    assert (run.code, "host/32 cannot run the code of sm_75" in run.output) == (6, True)
