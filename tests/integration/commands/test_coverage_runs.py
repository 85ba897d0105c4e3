"""Coverage and other vendors' cases, in real builds and runs."""

import json

KERNELS = '''
import numpy as np, pytest
from lanewise import Kernel, Out, assert_exact

TEXT = """
__device__ __noinline__ int reversed(int x) { return __brev(x); }
extern "C" __global__ void calls(int* y) { *y = reversed(*y); }
extern "C" __global__ void counts(int x, int* y) { *y = __popc(x + threadIdx.x); }
"""
CALLS, COUNTS = Kernel("calls", cuda=TEXT), Kernel("counts", cuda=TEXT, hip=TEXT)
INTELS = Kernel("k", opencl="kernel void k() {}")

def test_calls(device):
    device.launch(CALLS, Out(1, np.int32), threads=1)

def test_counts(device):
    assert_exact(*device.launch(COUNTS, np.int32(7), Out(1, np.int32), threads=1), np.int32(3))

def test_by_dialect(device):
    device.launch(INTELS, threads=1)

@pytest.mark.requires(min_arch="gfx950")
def test_by_architecture(device):
    device.launch(COUNTS, np.int32(7), Out(1, np.int32), threads=1)

@pytest.mark.requires(backend="hip", min_arch="sm_80")
def test_nobodys(device):
    device.launch(COUNTS, np.int32(7), Out(1, np.int32), threads=1)
'''


def not_applicable(run):
    return {name for name, case in run.cases.items() if case.get("applicable") is False and case["status"] == "skip"}


def test_a_build_records_each_kernels_own_ptx_and_names_the_gaps(project, lacking):
    built = project.run(project.write("test_it.py", KERNELS), "--target", "sm_100", command="build")
    if built.code == 6:
        lacking(built.output)
    own = [{"brev", "call", "popc"}.intersection(built.cases[name]["covers"]) for name in ("test_calls", "test_counts")]
    assert own == [{"brev", "call"}, {"popc"}]
    assert not_applicable(built) == {"test_by_dialect", "test_by_architecture"}
    assert "passed (compiled)" in built.output
    assert "including all of: tcgen05" in built.output


def test_a_simulated_run_records_the_machine_code(project, need):
    need("sim:gfx942")
    run = project.run(project.write("test_it.py", KERNELS), "--device", "sim:gfx942")
    assert (run.code, not_applicable(run)) == (0, {"test_calls", "test_by_dialect"}), run.output
    families = json.loads(project.lanewise("coverage", "out1", "--json").output)["hip/gfx942-on-sim"]
    states = {name: (families[name]["state"], families[name]["execution"]) for name in ("v_bcnt", "v_mfma", "v_smfmac")}
    assert states == {"v_bcnt": ("passed", "simulated"), "v_mfma": ("not_run", None), "v_smfmac": ("no_case", None)}
