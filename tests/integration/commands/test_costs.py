"""Costs come from real compilers with no GPU, and a budget blocks their growth."""

import json
import re
import subprocess

import pytest

from lanewise.backends.compilers import cuda_toolkit

SOURCE = """
__device__ __noinline__ float churn(const float* p, int n) {
  float a[48], sum = 0;
  _Pragma("unroll") for (int i = 0; i < 48; i++) a[i] = p[i * n + threadIdx.x];
  for (int j = 0; j < n; j++) _Pragma("unroll") for (int i = 0; i < 48; i++) a[i] = a[i] * a[(i + 7) % 48] + p[j];
  _Pragma("unroll") for (int i = 0; i < 48; i++) sum += a[i];
  return sum;
}
extern "C" __global__ void large(float* p, int n) {
  __shared__ float s[100];
  s[threadIdx.x] = churn(p, n);
  __syncthreads();
  p[0] = s[n];
}
extern "C" __global__ void small(float* p, int n) { p[0] = n; }
"""
TESTS = """
from pathlib import Path
import numpy as np, pytest
from lanewise import Kernel, InOut

LARGE, SMALL = (Kernel(name, cuda=Path("k.cu"), hip=Path("k.cu")) for name in ("large", "small"))

def test_large(device):
    device.launch(LARGE, InOut(np.zeros(99, "f")), np.int32(1), threads=2)

def test_small(device):
    device.launch(SMALL, InOut(np.zeros(99, "f")), np.int32(1), threads=1)

def test_both(device):
    for kernel in (LARGE, SMALL, SMALL):
        device.launch(kernel, InOut(np.zeros(99, "f")), np.int32(1), threads=2)
"""


@pytest.fixture
def tests(project):
    project.write("k.cu", SOURCE)
    return project.write("test_k.py", TESTS)


def costs(project, out):
    return {line["id"].partition("::")[2]: line.get("cost") for line in project.results(out)[1:-1]}


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_spills_show_in_a_diff_and_a_budget_blocks_them(project, tests, lacking, compiler):
    for out, options in (("old", ()), ("new", ("--compiler-option=--maxrregcount=24",))):
        built = project.lanewise("build", tests, "--target", "sm_90", "--compiler", compiler, "--out", out, *options)
        if built.code == 6:
            lacking(built.output)
    old, new = costs(project, "old"), costs(project, "new")
    assert (old["test_large"]["spill_bytes"], old["test_large"]["shared_bytes"]) == (0, 400)
    assert old["test_large"]["registers"] > 48 > new["test_large"]["registers"] == 24
    assert new["test_both"] == new["test_large"] | {
        "code_bytes": new["test_large"]["code_bytes"] + new["test_small"]["code_bytes"]
    }
    limit = "-Xptxas=" * (compiler == "nvcc") + "-maxrregcount=24"  # in a chain, only the assembler gets it
    line = [cuda_toolkit.find("nvcc", None), "-cubin", "-arch=sm_90", limit, "-Xptxas=-v", "k.cu"]
    report = subprocess.run(line, cwd=project.folder, capture_output=True, text=True, check=True).stderr
    spilled = sum(map(int, re.findall(r"(\d+) bytes spill stores", report)))
    assert new["test_large"]["spill_bytes"] == spilled > 0
    assert f"{new['test_large']['stack_bytes']} bytes cumulative stack size" in report

    informed = project.lanewise("diff", "old", "new")
    assert informed.code == 0
    assert re.search(rf"spill_bytes +0 +{spilled} .*test_large", informed.output)
    project.write("lanewise.toml", "[budget]\nspill_bytes = 0\nregisters = '10%'")
    blocked = project.lanewise("diff", "old", "new", "--format", "json")
    said = json.loads(blocked.output)
    assert (blocked.code, said["budget"]) == (1, {"registers": "met", "spill_bytes": "exceeded"})
    assert {each["id"] for each in said["costs"] if each["over_budget"]} == {
        "test_k.py::test_large",
        "test_k.py::test_both",
    }


def test_a_run_a_warm_run_and_a_pack_give_the_same_costs(project, tests, need):
    need("sim:gfx942")
    project.environment["LANEWISE_CACHE"] = str(project.folder / "empty")
    project.lanewise("run", tests, "--device", "sim:gfx942", "--out", "cold", "-n", "2")
    project.lanewise("build", tests, "--target", "gfx942", "--out", "warm")
    project.lanewise("run", tests, "--device", "sim:gfx942", "--prebuilt", "warm", "--out", "packed")
    assert costs(project, "cold") == costs(project, "warm") == costs(project, "packed")
    assert [cost["shared_bytes"] for cost in costs(project, "warm").values()] == [400, 0, 400]
    cold, warm, packed = (project.results(out)[-1].get("compile") for out in ("cold", "warm", "packed"))
    assert (cold["built"], cold["cold"], list(cold["seconds"])) == (2, True, ["hiprtc"])
    assert (warm, packed) == ({"seconds": {}, "built": 0, "reused": 2, "cold": False}, None)
    assert not any("builds" in line for line in project.results("cold"))
