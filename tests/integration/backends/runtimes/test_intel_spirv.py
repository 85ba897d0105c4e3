"""A user's kernel in SPIR-V, and one in SYCL C++ where there is no icpx."""

import json
import os
import shutil
import struct
import subprocess
import sys
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise import Kernel
from lanewise.build.options import DeviceOptions
from lanewise.execute.discovery import connect
from lanewise.model.capabilities import CompilerInfo, CompilerRange
from lanewise.model.errors import Failure, Kind
from lanewise.support import spirv

SOURCE = """
typedef struct { int x, y, z; } Triple;
void wait() { barrier(CLK_LOCAL_MEM_FENCE); }
__attribute__((intel_reqd_sub_group_size(16))) kernel void flip(global float* y, float step, local float* staged) {
  staged[get_local_id(0)] = step * get_local_id(0);
  wait();
  y[get_local_id(0)] = staged[15 - get_local_id(0)];
}
kernel void sum(global int* y, Triple three) { *y = three.x + three.y + three.z; }
__attribute__((reqd_work_group_size(4, 1, 1))) kernel void four() {}
"""
TESTS = """
    from pathlib import Path
    import numpy as np
    from lanewise import Kernel, Out, assert_exact

    FILE = Path("k.spv")

    def flip(device, step=np.float32(2), name="flip", expected=2, **how):
        kernel = Kernel(name, **{"spirv": FILE, "shared_bytes": 64} | how)
        (y,) = device.launch(kernel, Out(16, np.float32), step, threads=16)
        assert_exact(y, expected * np.arange(16, dtype=np.float32)[::-1])

    def test_path(device): flip(device, sub_group_size=16)
    def test_bytes(device): flip(device, spirv=FILE.read_bytes(), sycl="never compiled", options="-DX -cl-opt-disable")
    def test_struct(device):
        three = np.array([(1, 20, 300)], "i4,i4,i4")[0]
        assert_exact(device.launch(Kernel("sum", spirv=FILE), Out(1, np.int32), three, threads=1)[0], np.int32([321]))
    def test_wrong(device): flip(device, expected=3)
    def test_size(device): flip(device, sub_group_size=32)
    def test_name(device): flip(device, name="flop")
    def test_width(device): flip(device, np.float64(2))
    def test_integer(device): flip(device, np.int32(2))
    def test_buffer(device): flip(device, np.float32([2]))
    def test_unsized(device): flip(device, shared_bytes=0)
    def test_refused(device): device.launch(Kernel("four", spirv=FILE), threads=2)
    def test_text(device): flip(device, spirv=b"; SPIR-V")
    def test_short(device): flip(device, spirv=FILE.read_bytes()[:-8])
    def test_sycl(device): flip(device, spirv=None, sycl="#error")
"""


@pytest.fixture(scope="module")
def module(need):
    need("sycl:cpu")
    with closing(connect("sycl:cpu-spirv", DeviceOptions())) as connection:
        return spirv.module_of(connection.builder.build(Kernel("flip", opencl=SOURCE)).module.content)


@pytest.fixture(scope="module")
def run(shared_project, module):
    folders = os.environ["PATH"].split(os.pathsep)
    shared_project.environment["PATH"] = os.pathsep.join(
        each for each in folders if not shutil.which("icpx", path=each)
    )
    (shared_project.folder / "k.spv").write_bytes(module)
    return shared_project.run(shared_project.write("test_k.py", TESTS), "--device", "sycl:cpu", "--triage=1")


def test_it_runs_natively(run):
    outcomes = [
        (run.cases[f"test_{name}"]["status"], run.cases[f"test_{name}"]["execution"])
        for name in ("path", "bytes", "struct")
    ]
    assert outcomes == [("pass", "native")] * 3, run.output


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("size", "sub_group_size", "needs sub-group size 32, but was built for 16"),
        ("name", "launch", "no kernel called flop; it has flip, sum, four"),
        ("width", "launch", "argument 2 of flip takes one float of 4 bytes, but got a scalar of float64"),
        ("integer", "launch", "but got a scalar of int32"),
        ("buffer", "launch", "but got a buffer"),
        ("unsized", "launch", "shared_bytes= must give its size"),
        ("refused", "launch", "doesn't match the required work-group size"),
        ("text", "compile", "it begins with b'; SPIR-V'"),
        ("short", "compile", "it is cut short"),
    ],
)
def test_a_mistake_is_named(run, name, kind, words):
    case = run.cases[f"test_{name}"]
    assert (case["kind"], words in case["detail"]) == (kind, True), case["detail"]


def test_sycl_skips_for_want_of_icpx(run):
    assert run.cases["test_sycl"]["reason"].startswith("needs icpx")


def test_a_failure_is_triaged_and_replays(run, shared_project, module):
    case = run.cases["test_wrong"]
    assert case["triage"]["optimiser_off"] == "fails"
    folder = shared_project.folder / "out1" / case["replay"]
    assert (folder / "kernel.spv").read_bytes() == module
    script = subprocess.run([sys.executable, folder / "replay.py"], capture_output=True, text=True)
    again = shared_project.lanewise("replay", folder)
    for code, output in ((script.returncode, script.stdout), (again.code, again.output)):
        assert (code, "15 of 16 compared elements are wrong" in output) == (1, True), output


def test_what_a_module_says_of_its_kernels(module):
    flip, total, _ = spirv.entries(module)
    assert (flip.sub_group_size, flip.instructions) == (16, {"OpControlBarrier"})
    assert flip.parameters == (("buffer", None), ("float", 4), ("local", None))
    assert (total.sub_group_size, total.instructions, total.parameters[1].kind) == (None, set(), "value")


@given(data=st.data())
def test_damage_is_only_ever_a_clear_failure(module, data):
    at, word = 4 * data.draw(st.integers(0, len(module) // 4 - 1)), data.draw(st.integers(0, 2**32 - 1))
    with suppress(Failure):
        spirv.entries(module[:at] + struct.pack("<I", word) + module[at + 4 :])
    with pytest.raises(Failure, match="the SPIR-V cannot be read") as caught:
        spirv.entries(module[: at + 1])
    assert caught.value.kind is Kind.COMPILE


@pytest.mark.parametrize(
    "symbol",
    [
        "swap",
        "__sycl_kernel_swap",
        "_Z18__sycl_kernel_swapPi",
        "_ZTS4swap",
        "_ZTS4swapIfE",
        "_ZTSZ3runRN4sycl3_V15queueEE4swap",
    ],
)
def test_a_sycl_kernel_is_found_under_its_mangled_name(symbol):
    others = ["_ZTS5swap2", "_ZTS6unswap", "_ZTS14swap", "__sycl_kernel_swaps", "_ZTSZ4swapRN4sycl3_V15queueEE5other"]
    held = [spirv.Entry(each, (), None, frozenset()) for each in (*others, symbol)]
    assert spirv.entry_called("swap", held).symbol == symbol


def test_a_front_end_is_seen_by_ranges_and_by_diff(run, shared_project):
    icpx = CompilerInfo("icpx", "2025.3.2", "2025.3.2.1", "/icpx", "a" * 64)
    both = CompilerInfo("intel-opencl-rt", "2026.2.1", "", "/runtime", "b").behind(icpx)
    held = [
        text for text in ("icpx==2025.3.2", "icpx>=2026", "==2025.3.2", ">=2026") if both in CompilerRange.parse(text)
    ]
    assert held == ["icpx==2025.3.2", ">=2026"]
    header, *rest = json.loads(json.dumps(run.lines))
    header["devices"][0]["compiler"]["front_ends"] = [vars(icpx)]
    shared_project.write("new/results.jsonl", "".join(json.dumps(line) + "\n" for line in [header, *rest]))
    assert "2025.3.2.1" in shared_project.lanewise("diff", "out1", "new").output
