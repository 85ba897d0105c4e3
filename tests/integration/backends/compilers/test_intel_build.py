"""`lanewise build` for Intel's GPUs, with the real ocloc and no GPU."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from lanewise import Kernel
from lanewise.backends.compilers.ocloc import Ocloc
from lanewise.backends.formats import intel_isa
from lanewise.build.chain import Choice
from lanewise.build.options import DeviceOptions
from lanewise.execute.offline import OfflineTarget
from lanewise.kernels import memory, mma
from lanewise.kernels.atoms import ATOMS
from lanewise.kernels.types import U32
from lanewise.model.errors import Failure, Kind
from lanewise.model.stages import StageOptions
from lanewise.support.registry import static_target

UNPACKED = Path(__file__).resolve().parents[4] / ".tools" / "ocloc"
MIXED, TF32 = ATOMS["dpas.m4n16k32.s32.u8.s8"], ATOMS["dpas.m4n16k8.f32.tf32.tf32"]


@pytest.fixture(scope="module")
def toolchain(lacking):
    if UNPACKED.is_dir():
        return UNPACKED.resolve()
    if not (installed := shutil.which("ocloc")):
        lacking("there is no ocloc; ci/install-ocloc gets one")
    return Path(installed).resolve().parent


@pytest.fixture(scope="module")
def targets(toolchain):
    opened = {
        name: OfflineTarget(name, *static_target(name), DeviceOptions(Choice(toolchain=toolchain)))
        for name in ("pvc", "dg2")
    }
    yield opened
    for target in opened.values():
        target.close()


def test_the_instruction_is_found_with_its_rows_lanes_and_types(targets):
    assert targets["pvc"].build(mma.FromRegisters(MIXED), []) == "found: dpas.8x4 (16) d d b ub"
    narrow = mma.FromRegisters(ATOMS["dpas.m2n8k16.f32.bf16.bf16"])
    assert targets["dg2"].build(narrow, []) == "found: dpas.8x2 (8) f f bf bf"


def test_another_instruction_in_its_place_fails(targets):
    impostor = replace(MIXED, name="impostor", opcode=ATOMS["dpas.m4n16k32.s32.s8.u8"].opcode)
    with pytest.raises(Failure, match=r"(?s)the machine code has no .*it has .*dpas.8x4 \(16\) d d b ub") as caught:
        targets["pvc"].build(mma.FromRegisters(impostor), [])
    assert caught.value.kind is Kind.COMPILE


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("kernel void k() { nonsense; }", "undeclared identifier 'nonsense'"),
        ("int nowhere(int); kernel void k(global int* x) { *x = nowhere(*x); }", "nowhere"),
    ],
)
def test_a_kernel_that_could_not_run_does_not_build(targets, source, words):
    with pytest.raises(Failure, match=words) as caught:
        targets["pvc"].build(Kernel("k", opencl=source), [])
    assert caught.value.kind is Kind.COMPILE


def test_tf32_skips_only_on_a_release_that_could_not_build_it(project, toolchain, targets):
    compiler = targets["pvc"].capabilities.compiler
    cases = [f"mma/test_dpas.py::test_atom[atom={atom}-inputs=exact]" for atom in (MIXED, TF32)]
    run = project.run(*cases, "--target", "pvc", "--toolchain", toolchain, command="build")
    mixed, tf32 = run.cases.values()
    assert (run.code, mixed["status"], mixed["execution"], mixed["target"]) == (0, "pass", "compiled", "sycl/pvc")
    if "dpas_tf32" not in compiler.lacks:
        assert tf32["machine_code"] == "found: dpas.8x4 (16) f f tf32 tf32"
        return
    assert tf32["reason"] == f"needs feature dpas_tf32, which ocloc {compiler.version} does not offer"
    ungated = replace(TF32, name="ungated", hardware=MIXED.hardware)
    with pytest.raises(Failure, match=r"left \w+tf32_matrix_mad_k8\w+ undefined"):
        targets["pvc"].build(mma.FromRegisters(ungated), [])


def test_block_io_at_32_lanes_is_asked_only_of_a_chip_that_has_it(targets):
    kernel = memory.block_io("read", U32, 2, "global", 32)
    assert kernel._unmet_by(targets["pvc"].capabilities) is None
    targets["pvc"].build(kernel, [])
    assert kernel._unmet_by(targets["dg2"].capabilities) == "needs feature block_io32"
    with pytest.raises(Failure, match="not supported in SIMD32"):
        targets["dg2"].build(kernel, [])


@pytest.mark.parametrize(
    ("script", "words"), [(None, "there is no ocloc under"), ("echo 'error: no IGC'; exit 1", "error: no IGC")]
)
def test_a_missing_or_broken_ocloc_is_a_fault_of_the_set_up(project, script, words):
    program = project.folder / project.write(f"drop/bin/{'ocloc' if script else 'other'}", f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    run = project.run("mma/test_dpas.py", "--tier", "smoke", "--target", "dg2", "--toolchain", "drop", command="build")
    assert (run.code, words in run.output) == (6, True), run.output


def test_machine_code_that_cannot_be_read_does_not_pass(toolchain):
    with pytest.raises(Failure, match="ocloc cannot disassemble") as caught:
        Ocloc(StageOptions(toolchain, "intel gpu binary")).disassemble(b"\x7fELF")
    assert caught.value.kind is Kind.ERROR


def test_igcs_variables_count_as_part_of_the_compiler(toolchain, targets, monkeypatch):
    monkeypatch.setenv("IGC_ForceOCLSIMDWidth", "16")
    steered = Ocloc(StageOptions(toolchain, "intel gpu binary")).describe()
    assert "IGC_ForceOCLSIMDWidth=16" in steered.build
    assert steered.support_sha256 != targets["dg2"].capabilities.compiler.support_sha256


def test_a_dump_is_read_by_kernel_and_a_comment_is_no_instruction(tmp_path):
    (tmp_path / "old_KernelHeap.asm").write_text("(W&~f0.1) mov (16|M0)  r1.0<1>:ud  0x0:ud  // dpas.8x8 (16|M0)\n")
    (tmp_path / ".text.new.asm").write_text("L0:\n    dpas.8x1 (8|M0)  r2:f  null:f  r16:hf  r10.0:hf  {$5}\n")
    assert intel_isa.read_dump(tmp_path) == {"old": {"mov"}, "new": {"dpas.8x1 (8) f f hf hf"}}


def test_a_users_kernel_builds_with_its_headers(project, toolchain):
    project.write("my kernels/k.cl", '#include "near.h"\n#include "far.h"\nkernel void k(global T* x) { *x = N; }')
    project.write("my kernels/near.h", "typedef int T;")
    project.write("include/far.h", "#define N 3")
    project.write(
        "test_own.py",
        """
        from pathlib import Path
        from lanewise import Kernel
        K = Kernel("k", opencl=Path("my kernels/k.cl"), options="-Iinclude")
        def test_own(device):
            raise SystemExit(K)
        """,
    )
    run = project.run("test_own.py", "--target", "dg2", "--toolchain", toolchain, command="build")
    assert (run.code, run.cases["test_own"]["execution"]) == (0, "compiled"), run.output
