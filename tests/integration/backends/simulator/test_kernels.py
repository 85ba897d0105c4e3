"""Compiled kernels on the simulator: ordinary ones, faulty ones, and two that the compiler gets wrong."""

import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, assert_exact
from lanewise.backends.formats import amd_disassembler
from lanewise.build.options import DeviceOptions
from lanewise.execute.device import Device
from lanewise.execute.discovery import connect
from lanewise.execute.outputs import TALLY, Tally
from lanewise.model.errors import Failure, Kind

ARCHS = ("gfx90a", "gfx942", "gfx1100", "gfx1201")
X = np.arange(64, dtype=np.int32)


@pytest.fixture(scope="module")
def open_device(need):
    need("sim:gfx942")
    sessions = {arch: connect(f"sim:{arch}", DeviceOptions()) for arch in ("gfx942", "gfx1201")}
    yield lambda arch: Device(sessions[arch], [], built_in=False)
    for session in sessions.values():
        session.close()


@pytest.fixture(params=["gfx942", "gfx1201"])
def device(request, open_device):
    token = TALLY.set(Tally())  # as in a case, which keeps its launches to repeat them
    yield open_device(request.param)
    TALLY.reset(token)


def kernel(body, **more):
    head = 'extern "C" __global__ void k(const int* x, int* d) { int t = threadIdx.x, g = blockIdx.x;'
    return Kernel("k", hip=f"{head} {body} }}", **more)


def failure(device, body, groups=1, **more):
    with pytest.raises(Failure) as caught:
        device.launch(kernel(body, **more), X, Out(64, np.int32), groups=groups, threads=64)
    return caught.value


def test_ordinary_kernels(project, need):
    need("sim:gfx942")
    run = project.run(project.sample("ordinary_hip"), "--device", ",".join(f"sim:{arch}" for arch in ARCHS))
    assert run.code == 0, run.output
    assert {(case["status"], case["execution"]) for case in run.outcomes} == {("pass", "simulated")}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("d[t] = x[t + 1];", r"reads 4 bytes at 0x\w+ in lane (63|31): offset 256 of argument 1, which has 256 bytes"),
        ("d[t - 1] = x[t];", r"writes 4 bytes at 0x\w+ in lane 0: offset -4 of argument 2"),
        ("d[t] = x[64];", r"`s_load_.*offset 256 of argument 1"),
        ("d[t] = *(int*)(long)x[t];", r"reads 4 bytes at 0x0 in lane 0, which is in no buffer"),
        ("__shared__ int s[64]; s[x[t] + 1] = t; __syncthreads(); d[t] = s[t];", r"offset 256 of shared memory"),
        ("volatile int own[40]; own[t % 40] = t; d[t] = own[x[t] + 40];", r"of private memory"),
        ("atomicAdd(d + 1 + x[t], 1);", r"updates 4 bytes .* offset 256 of argument 2"),
    ],
)
def test_a_stray_access_names_its_instruction_and_address(device, body, words):
    found = failure(device, body)
    assert found.kind is Kind.OVERRUN
    assert re.match(r"k, group 0, wave \d: `\w+ .*` at 0x[0-9a-f]+ ", found.detail), found.detail
    assert re.search(words, found.detail), found.detail


def test_the_group_at_fault_is_found_among_those_in_lockstep(device):
    assert failure(device, "d[t] = x[t + 64 * (g == 37)];", groups=100).detail.startswith("k, group 37, wave 0:")


def test_what_the_simulator_lacks_is_an_error_that_names_it(device):
    found = failure(device, 'printf("%d", t); d[t] = 0;')
    assert (found.kind, "needs printf or assert, which the simulator lacks" in found.detail) == (Kind.ERROR, True)


def test_an_instruction_that_is_never_reached_may_be_unknown(device):
    (d,) = device.launch(kernel('if (x[0]) printf("%d", t); d[t] = t;'), X, Out(64, np.int32), threads=64)
    assert d.tolist() == X.tolist()


def test_a_launch_that_does_not_fit_the_kernel_is_refused(device):
    bounded = Kernel("k", hip='extern "C" __global__ __launch_bounds__(32) void k(int* d) { *d = 1; }')
    with pytest.raises(Failure, match="launch: k was built for at most 32 threads in a group, not 64"):
        device.launch(bounded, Out(1, np.int32), threads=64)
    opaque = Kernel("k", hip='struct S { int a, b; }; extern "C" __global__ void k(S s, int* d) { *d = s.b; }')
    with pytest.raises(Failure, match="argument 1 of k takes 8 bytes, but got 4"):
        device.launch(opaque, np.int32(1), Out(1, np.int32), threads=1)


@pytest.mark.parametrize("barrier", ["__syncthreads();", ""])
def test_a_missing_barrier_shows(device, barrier):
    swaps = kernel(f"__shared__ volatile int s[128]; s[t] = t + g; {barrier} d[128 * g + t] = s[127 - t];")
    (d,) = device.launch(swaps, X, Out((5, 128), np.int32), groups=5, threads=128)
    assert (d == np.arange(128)[::-1] + np.arange(5)[:, None]).all() == bool(barrier)


def test_groups_that_part_ways_keep_their_own_state(device):
    body = """__shared__ int s[128];
        volatile int own[9];
        for (int i = 0; i < 9; i++) own[i] = x[g % 64] + i;
        if (g % 5 == 4) return;
        int v = t;
        for (int i = 0; i < g % 4; i++) { s[t] = v; __syncthreads(); v = s[127 - t] + own[t % 9]; __syncthreads(); }
        d[128 * g + t] = v;"""
    (d,) = device.launch(kernel(body), X, InOut(np.zeros((150, 128), np.int32)), groups=150, threads=128)
    for group, row in enumerate(d):
        v = thread = np.arange(128)
        for _ in range(group % 4):
            v = v[::-1] + group % 64 + thread % 9
        assert row.tolist() == (v * (group % 5 != 4)).tolist()


def test_preloaded_arguments(open_device):
    preloading = kernel("d[t] = x[t] + 1;", options=["-mllvm", "-amdgpu-kernarg-preload-count=2"])
    (d,) = open_device("gfx942").launch(preloading, X, Out(64, np.int32), threads=64)
    assert d.tolist() == (X + 1).tolist()


@pytest.mark.parametrize(("options", "right"), [([], False), (["-mllvm", "-amdgpu-sdwa-peephole=0"], True)])
def test_the_sdwa_peephole_turns_a_sign_extension_into_a_negation(open_device, options, right):
    body = "float f = __builtin_bit_cast(float, int((signed char)(x[t] + 256 * x[63 - t]))); d[t] = f != f;"
    (d,) = open_device("gfx942").launch(kernel(body, options=options), 5 * X, Out(64, np.int32), threads=64)
    assert (d == ((5 * X).astype(np.int8) < 0)).all() == right


def test_an_older_disassembler_than_the_compiler_is_refused():
    old = amd_disassembler.Disassembler(18, False, Path("llvm-objdump"))
    with pytest.raises(Failure, match=r"error: the module was built by LLVM 22, but the newest .* of LLVM 18; install"):
        old.open(b"\0clang version 19.1.7\0Debian clang version 22.1.8\0")


def test_a_machine_with_only_rocm_needs_no_more(project, need):
    """Its libLLVM then disassembles."""
    need("sim:gfx942")
    project.environment["PATH"] = ""
    run = project.run("warp/test_vote.py", "--tier", "smoke", "--device", "sim")
    assert run.code == 0, run.output
    assert {each["driver"] for each in run.lines[0]["devices"]} == {"LLVM 19's disassembler"}


def test_the_deadline_is_for_a_wave_and_not_for_the_grid(need):
    """Each of the 16 waves spins for 0.15 s. In the second launch, one of them never ends."""
    need("sim:gfx942")
    spins = kernel("long long end = wall_clock64() + x[0]; while (wall_clock64() < end || t == x[1]) {} d[t] = t;")
    with closing(connect("sim:gfx942", DeviceOptions(launch_seconds=1))) as session:
        device = Device(session, [], built_in=False)
        (d,) = device.launch(spins, np.int32([15_000_000, -1]), Out(1024, np.int32), threads=1024)
        assert d.tolist() == list(range(1024))
        with pytest.raises(Failure, match="timeout: kernel k took more than 1 s"):
            device.launch(spins, np.int32([0, 700]), Out(1024, np.int32), threads=1024)


def test_an_axis_that_the_kernel_does_not_ask_for_stays_out_of_the_others(device):
    (d,) = device.launch(kernel("atomicAdd(d + blockIdx.y, 1);"), X, InOut(X[:2] * 0), groups=(1, 2, 3), threads=1)
    assert d.tolist() == [3, 3]


def test_a_grid_that_a_packet_cannot_hold_is_refused(device):
    assert "HIP requires fewer than 2**32 threads" in failure(device, "d[t] = 0;", groups=1 << 26).detail


def test_a_stray_jump_is_a_crash(device):
    found = failure(device, "((void (*)())(long)x[0])();", groups=3)
    assert found.kind is Kind.CRASH
    assert re.search(r"`s_swappc_b64 .* leads to 0x0, where the module has no code", found.detail)


@pytest.mark.parametrize(
    "wait",
    [
        "if (t == 0) while (!*flag) {} __syncthreads();",
        "__shared__ int seen; do { __syncthreads(); if (t == 0) seen = *flag; __syncthreads(); } while (!seen);",
    ],
)
def test_each_group_can_wait_for_the_next(device, wait):
    body = f"volatile int* flag = d + g + 1; if (g < 69) {{ {wait} }} if (t == 127) flag[-1] = 1 + *flag;"
    (d,) = device.launch(kernel(body), X, InOut(np.zeros(71, np.int32)), groups=70, threads=128)
    assert d.tolist() == list(range(70, -1, -1))


def test_the_launches_that_measure_accuracy_leave_a_modules_variables_alone(device):
    counts = kernel("static __device__ int count[64]; d[t] = ++count[t];")
    (d,) = device.launch(counts, X, Out(64, np.int32), threads=64)
    with pytest.raises(Failure, match="mismatch: 64 of 64"):
        assert_exact(d, 0 * d)
    assert device.launch(counts, X, Out(64, np.int32), threads=64)[0].tolist() == [2] * 64


def test_a_quotient_that_rests_on_the_last_bit_of_a_reciprocal_is_not_passed(device):
    """LLVM gives one too many here, on real chips too."""
    divides = kernel("d[t] = (x[0] & 0xffffff) / (x[1] & 255 | 1);")
    (d,) = device.launch(divides, np.int32([0xD1FF00, 0xF0]), Out(1, np.int32), threads=1)
    assert d[0] == 0xD1FF00 // 0xF1 + 1
    with pytest.raises(Failure, match="error: the simulator cannot judge this"):
        assert_exact(d, np.int32([0xD1FF00 // 0xF1]))


def test_a_subtraction_is_folded_into_dpp_on_the_wrong_operand(open_device):
    subtracts = kernel("d[t] = x[t] - __builtin_amdgcn_update_dpp(0, x[63 - t], 0xb1, 15, 15, true);")
    (d,) = open_device("gfx942").launch(subtracts, X * X, Out(64, np.int32), threads=64)
    assert d.tolist() == ((X ^ 1) ** 2 - (63 - X) ** 2).tolist()
