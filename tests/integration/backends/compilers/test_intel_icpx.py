"""SYCL C++, with the real icpx. Each module takes it seconds, so these are ci/extended's."""

import json
import os
import shutil
import struct
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from lanewise.backends.compilers.icpx import Icpx
from lanewise.backends.targets import intel_features
from lanewise.build.batches import join
from lanewise.build.chain import Choice
from lanewise.build.options import DeviceOptions
from lanewise.execute.offline import OfflineTarget
from lanewise.kernels import joint_matrix
from lanewise.kernels.atoms import ATOMS
from lanewise.model.errors import Failure
from lanewise.support.registry import static_target

TOOLS = Path(__file__).resolve().parents[4] / ".tools"
SOURCE = """
#include <cmath>
#include <sycl/sycl.hpp>
#include "mask.h"
namespace ext = sycl::ext::oneapi::experimental;

struct swap {
  int* y;
  ext::work_group_memory<int[]> staged;
  auto get(ext::properties_tag) const { return ext::properties{ext::sub_group_size<16>}; }
  void operator()(sycl::nd_item<1> item) const {
    const int thread = item.get_local_id(0);
    staged[thread] = thread;
    y[thread] = sycl::permute_group_by_xor(item.get_sub_group(), staged[thread], MASK);
  }
};
void submit(sycl::handler& handler, swap kernel) { handler.parallel_for(sycl::nd_range<1>(16, 16), kernel); }

void root(sycl::queue& queue, sycl::ext::oneapi::bfloat16* y, int unused, float x) {
  queue.parallel_for<class root>(sycl::nd_range<1>(1, 1), [y, unused, x](sycl::nd_item<1>) {
    *y = std::hypot(x, 4.f);
  });
}

extern "C" SYCL_EXTERNAL SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((ext::nd_range_kernel<1>))
SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((ext::sub_group_size<64>)) void width(int* y) {
  *y = sycl::ext::oneapi::this_work_item::get_sub_group().get_max_local_range()[0];
}
"""
MASK = "#if defined(BUG) && defined(__OPTIMIZE__)\n#define MASK 2\n#else\n#define MASK 1\n#endif\n"
TESTS = """
    from pathlib import Path
    import ml_dtypes
    import numpy as np
    from lanewise import Kernel, Out, assert_exact

    FILE = Path("k.cpp")

    def swap(device, size=16, **how):
        kernel = Kernel("swap", **{"sycl": FILE} | how, sub_group_size=size, shared_bytes=64)
        assert_exact(device.launch(kernel, Out(16, np.int32), threads=16)[0], np.arange(16, dtype=np.int32) ^ 1)

    def test_functor(device): swap(device)
    def test_lambda(device):
        arguments = Out(1, ml_dtypes.bfloat16), np.int32(0), np.float32(3)
        (y,) = device.launch(Kernel("root", sycl=FILE), *arguments, threads=1)
        assert_exact(y, np.array([5], ml_dtypes.bfloat16))
    def test_free_function(device):
        (y,) = device.launch(Kernel("width", sycl=FILE, sub_group_size=64), Out(1, np.int32), threads=64)
        assert_exact(y, np.int32([64]))
    def test_optimiser(device): swap(device, options="-DBUG")
    def test_size(device): swap(device, 32)
    def test_syntax(device): swap(device, sycl="int x = nonsense;")
    def test_nothing(device): swap(device, sycl="struct swap {};")
"""


@pytest.fixture(scope="module")
def icpx(lacking, need):
    need("sycl:cpu")
    if not (found := shutil.which("icpx", path=TOOLS / "icpx" / "bin") or shutil.which("icpx")):
        lacking("there is no icpx; ci/install-icpx gets one")
    return Path(found).resolve()


@pytest.fixture(scope="module")
def run(shared_project, icpx):
    """icpx is behind a script that is not on PATH."""
    project = shared_project
    project.write("drop/icpx", f'#!/bin/sh\nexec "{icpx}" "$@"\n')
    (project.folder / "drop" / "icpx").chmod(0o755)
    folders = [each for each in os.environ["PATH"].split(os.pathsep) if not shutil.which("icpx", path=each)]
    project.environment |= {"PATH": os.pathsep.join(folders), "LANEWISE_CACHE": str(project.folder / "cache")}
    for name, text in (("k.cpp", SOURCE), ("mask.h", MASK), ("test_k.py", TESTS)):
        project.write(name, text)
    return project.run("test_k.py", "--device", "sycl:cpu", "--toolchain", "drop")


def test_each_form_of_kernel_runs_at_the_size_that_it_asked_for_or_fails(run):
    assert [run.cases[name].get("kind") for name in ("test_functor", "test_lambda")] == [None, None], run.output
    assert "needs sub-group size 32, but was built for 16" in run.cases["test_size"]["detail"]
    # Release 2025.3 drops a free function's property. That must never get as far as a wrong answer.
    assert run.cases["test_free_function"].get("kind") in (None, "sub_group_size")


def test_a_failed_build_says_why(run):
    assert "test_k.py:23:53: error: use of undeclared identifier 'nonsense'" in run.cases["test_syntax"]["detail"]
    assert "icpx found no kernel" in run.cases["test_nothing"]["detail"]


def test_icpx_is_recorded_and_can_be_waived(run, shared_project):
    (recorded,) = run.lines[0]["devices"][0]["compiler"]["front_ends"]
    assert (recorded["name"], recorded["path"]) == ("icpx", str(shared_project.folder.resolve() / "drop" / "icpx"))
    for releases, status in ((f"icpx=={recorded['version']}", "known"), ("icpx==1.0", "fail")):
        waiver = f'case = "*"\ntarget = "sycl/cpu"\ncompiler = "{releases}"\nkind = "mismatch"\nreason = "ours"'
        shared_project.write("waivers.toml", f"[[waiver]]\n{waiver}")
        options = "--device", "sycl:cpu", "--toolchain", "drop", "--triage=0", "--config", "waivers.toml"
        assert shared_project.run("test_k.py::test_optimiser", *options).cases["test_optimiser"]["status"] == status


def test_builds_are_cached_until_a_header_changes_but_never_behind_a_script(run, shared_project, icpx):
    def builds_made(toolchain):
        before = set((modules := shared_project.folder / "cache/v1/modules").iterdir())
        assert shared_project.run("test_k.py::test_functor", "--device=sycl:cpu", "--toolchain", toolchain).code == 0
        return sum(file.read_bytes()[32:36] == b"\x03\x02\x23\x07" for file in set(modules.iterdir()) - before)

    assert run.lines[0]["devices"][0]["compiler"]["reusable"] is False
    assert [builds_made(toolchain) for toolchain in ("drop", icpx.parents[1], icpx.parents[1])] == [1, 1, 0]
    with (shared_project.folder / "mask.h").open("a") as file:
        print("//", file=file)
    assert builds_made(icpx.parents[1]) == 1


def test_the_optimiser_is_blamed_and_the_replay_needs_no_icpx(run, shared_project):
    case = run.cases["test_optimiser"]
    assert (case["kind"], case["triage"]["optimiser_off"]) == ("mismatch", "passes"), run.output
    folder = shared_project.folder / "out1" / case["replay"]
    assert json.loads((folder / "replay.json").read_text())["symbol"] == "_ZTS4swap"
    script = subprocess.run([sys.executable, folder / "replay.py"], env=shared_project.environment, capture_output=True)
    assert (script.returncode, b"16 of 16 compared elements are wrong" in script.stdout) == (1, True), script.stdout
    again = shared_project.lanewise("replay", folder)
    assert (again.code, "now: the recorded SPIR-V" in again.output) == (1, True), again.output
    (folder / "include" / "mask.h").write_text("#define MASK 1")
    shared_project.write("fixed/icpx", (shared_project.folder / "drop" / "icpx").read_text() + "# fixed")
    (shared_project.folder / "fixed" / "icpx").chmod(0o755)
    fixed = shared_project.lanewise("replay", folder, "--toolchain", "fixed")
    assert (fixed.code, "now: icpx" in fixed.output) == (0, True), fixed.output


def test_a_replay_that_only_icpx_could_judge_asks_for_it(run, shared_project):
    again = shared_project.lanewise("replay", shared_project.folder / "out1" / run.cases["test_syntax"]["replay"])
    assert (again.code, "needs icpx" in again.output) == (6, True), again.output


def test_the_suites_run_with_icpxs_whole_prefix_as_the_toolchain(project, icpx):
    suites = "warp/test_sycl.py::test_vote", "mma/test_joint_matrix.py"
    run = project.run(*suites, "--tier", "smoke", "--device", "sycl:cpu", "--toolchain", icpx.parents[1])
    outcomes = {(name.partition("[")[0], case["status"], case["execution"]) for name, case in run.cases.items()}
    assert outcomes == {("test_vote", "pass", "native"), ("test_multiply", "pass", "emulated")}, run.output


def test_a_build_is_not_reused_under_another_configuration(icpx, tmp_path, monkeypatch):
    monkeypatch.setenv("ICPXCFG", str(file := tmp_path / "icpx.cfg"))
    hashes = set()
    for text in ("-DA", "-DB"):
        file.write_text(text)
        hashes.add(Icpx(icpx).info.support_sha256)
    monkeypatch.setenv("CCC_OVERRIDE_OPTIONS", "+-O0")
    assert len({*hashes, Icpx(icpx).info.support_sha256}) == 3


def test_a_broken_icpx_is_a_fault_of_the_set_up(project, need):
    need("sycl:cpu")
    (project.folder / project.write("drop/icpx", "#!/bin/sh\necho 'error: no libc'; exit 1\n")).chmod(0o755)
    run = project.run("warp/test_sycl.py", "--device", "sycl:cpu", "--toolchain", "drop")
    assert (run.code, "error: no libc" in run.output) == (6, True), run.output


@pytest.fixture
def pvc(icpx, lacking, monkeypatch):
    if not (TOOLS / "ocloc").is_dir():
        lacking("there is no ocloc; ci/install-ocloc gets one")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{icpx.parent}")
    target = OfflineTarget("pvc", *static_target("pvc"), DeviceOptions(Choice(toolchain=(TOOLS / "ocloc").resolve())))
    yield target
    target.close()


def test_a_build_finds_the_instruction_and_misses_another(pvc):
    multiply = joint_matrix.Multiply(ATOMS["dpas.m8n16k16.f32.bf16.bf16"])
    assert pvc.build(multiply, []).startswith("found: OpCooperativeMatrixMulAddKHR (16)")
    multiply._opcode = joint_matrix.Move("load_checked", joint_matrix.MOVED[0])._opcode
    pvc.builder._recent.clear()
    with pytest.raises(Failure, match=r"(?s)has no OpCooperativeMatrixLoadChecked.*it has .*MatrixLoadKHR \(16\)"):
        pvc.build(multiply, [])


def test_spirv_alone_does_not_pass_for_an_ocloc_that_makes_machine_code_of_it(pvc):
    """The ocloc here is older than icpx, so what it leaves has no dpas."""
    compiler = pvc.capabilities.compiler
    assert "sycl_machine_code" in compiler.lacks
    newer = replace(pvc.capabilities, compiler=replace(compiler, lacks=()))
    multiply = joint_matrix.Multiply(ATOMS["dpas.m8n16k16.f32.bf16.bf16"])
    opcode = multiply._opcode(newer)
    multiply._opcode = lambda device: opcode
    with pytest.raises(Failure, match=r"(?s)has no dpas.*it has .*MulAddKHR"):
        pvc.build(multiply, [])


def test_the_capability_that_gates_offsets_is_the_one_that_icpx_declares(pvc, icpx):
    source = joint_matrix.Move("load_offset", joint_matrix.MOVED[0])._source(pvc.capabilities, "pvc")
    capability = struct.pack("<HHI", 17, 2, intel_features.MATRIX_OFFSETS)
    assert capability in Icpx(icpx).to_spirv(join([source]))
