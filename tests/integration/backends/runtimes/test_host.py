"""The emulated devices: what they make of a kernel that a GPU would hang on, and of each dialect."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from lanewise import Device, Kernel, Out
from lanewise.execute.discovery import connect
from lanewise.execute.session import DeviceOptions
from lanewise.model.errors import Failure, Kind


@pytest.fixture(scope="module")
def hosts(need):
    need("host:32", "host:64")
    connections = {lanes: connect(f"host:{lanes}", DeviceOptions()) for lanes in (32, 64)}
    yield {lanes: Device(connection, [], built_in=False) for lanes, connection in connections.items()}
    for connection in connections.values():
        connection.close()


def run(device, body, threads, dialect="cuda", **keywords):
    source = f'extern "C" __global__ void k(long long* y) {{ int i = threadIdx.x; {body} }}'
    return device.launch(Kernel("k", **{dialect: source}, **keywords), Out(threads, np.int64), threads=threads)[0]


@pytest.mark.parametrize(
    ("body", "threads", "words"),
    [
        ("if (i < 16) y[i] = __shfl_sync(~0u, i, 0);", 32, "lane 16 never arrives: it has left the kernel"),
        ("if (i != 9) __syncwarp(); __syncthreads();", 32, "lane 9 never arrives: it waits at a barrier"),
        ("y[i] = i ? __any_sync(~0u, 1) : __all_sync(~0u, 1);", 32, "lane 1 never arrives: it waits with another"),
        ("y[i] = __ballot_sync(~0u, 1);", 40, "sub-group 1 has the mask 0xffffffff, but lane 8 never arrives"),
        ("y[i] = __ballot_sync(1, 1);", 2, "lane 1 called __ballot_sync with the mask 0x1, which leaves it out"),
        ("y[i] = __shfl_sync(~0u, i, 0, 12);", 32, "the width 12"),
    ],
)
def test_a_bad_mask_is_an_error_and_not_a_hang(hosts, body, threads, words):
    with pytest.raises(Failure, match=words) as caught:
        run(hosts[32], body, threads)
    assert caught.value.kind is Kind.ERROR


@pytest.mark.parametrize("options", ["-D N=4", ["-D N=4"], "--define-macro=N=4", "--define-macro N=4 --fmad=false"])
def test_a_macro_arrives_however_it_is_spelt(hosts, options):
    assert run(hosts[32], "y[i] = N;", 1, options=options).tolist() == [4]


def test_hip_refuses_a_32_bit_mask(hosts):
    with pytest.raises(Failure, match="masks are 64-bit") as caught:
        run(hosts[64], "y[i] = __ballot_sync(~0u, 1);", 64, "hip")
    assert caught.value.kind is Kind.COMPILE


@pytest.mark.parametrize("lanes", [32, 64])
def test_hip_collectives_without_a_mask_reconverge(hosts, lanes):
    body = "int odd = 0;\n if (i & 1) odd = __popcll(__ballot(1));\n y[i] = __shfl_xor(odd, 1) + 100 * warpSize;"
    assert run(hosts[lanes], body, lanes, "hip").tolist() == [100 * lanes + lanes // 2, 100 * lanes] * (lanes // 2)


def test_the_sides_of_a_branch_are_apart_even_on_one_line(hosts):
    body = "if (i < 8) y[i] = __popcll(__ballot(1)); else y[i] = -__popcll(__ballot(1));"
    assert run(hosts[64], body, 64, "hip").tolist() == [8] * 8 + [-56] * 56


@pytest.mark.parametrize(
    "body",
    [
        "auto count = [] { return __ballot(1); }; if (i < 8) y[i] = __shfl(i, 0); y[i] = count();",
        "for (int turn = 0; turn < 2; ++turn) { y[i] = __ballot(1); if (i < 8) y[i] = __shfl(i, 0); }",
    ],
)
def test_reconvergence_is_never_guessed(hosts, body):
    with pytest.raises(Failure, match="cannot tell where the lanes"):
        run(hosts[64], body, 64, "hip")


def test_syncwarp_with_no_mask_takes_the_lanes_that_there_are(hosts):
    body = "__shared__ int s[48]; y[i] = s[i] = i; if (i < 44) { __syncwarp(); y[i] = s[i ^ 1]; }"
    assert run(hosts[32], body, 48).tolist() == [i ^ 1 if i < 44 else i for i in range(48)]


def test_static_shared_memory_is_neither_zeroed_nor_endless(hosts):
    assert run(hosts[32], "__shared__ volatile int s[32]; y[i] = s[i];", 32).all()
    assert run(hosts[32], "__shared__ volatile int s[16384]; y[i] = s[i] = 1;", 32).all()
    with pytest.raises(Failure, match="bytes of static") as caught:
        run(hosts[32], "__shared__ volatile int s[40000]; y[i] = s[i] = 1;", 32)
    assert caught.value.kind is Kind.LAUNCH


def test_barriers_span_sub_groups(hosts):
    body = "static __shared__ int s[96]; s[i] = i; int n = __syncthreads_count(i % 3 == 0); y[i] = s[95 - i] + n;"
    assert run(hosts[32], body, 96).tolist() == [127 - i for i in range(96)]


@pytest.mark.parametrize("name", ["host:32", "cuda"])
def test_the_headers_agree_with_cuda_s(project, need, name):
    need(name)
    run = project.run(project.sample("host_headers"), "--device", name)
    assert [case["status"] for case in run.cases.values()] == ["pass"] * 5, run.output


def test_the_lanes_of_each_side_of_a_branch_are_a_group(hosts):
    body = "if (i % 4) y[i] = coalesced_threads().thread_rank(); else y[i] = -int(coalesced_threads().size());"
    source = f"""#include <cooperative_groups.h>
        extern "C" __global__ void k(int* y) {{ using namespace cooperative_groups; int i = threadIdx.x; {body} }}"""
    (y,) = hosts[32].launch(Kernel("k", cuda=source), Out(8, np.int32), threads=8)
    assert y.tolist() == [-2, 0, 1, 2, -2, 3, 4, 5]


@pytest.mark.parametrize(
    ("how", "kind", "words"),
    [({}, Kind.ERROR, "cooperative=True"), ({"cooperative": True, "groups": 65}, Kind.LAUNCH, "up to 65536 threads")],
)
def test_a_barrier_for_the_grid_needs_all_groups_at_once(hosts, how, kind, words):
    source = (
        '#include <cooperative_groups.h>\nextern "C" __global__ void k() { cooperative_groups::this_grid().sync(); }'
    )
    with pytest.raises(Failure, match=words) as caught:
        hosts[32].launch(Kernel("k", cuda=source), threads=1024, **how)
    assert caught.value.kind is kind


def test_dynamic_shared_memory_has_guards_too(hosts):
    with pytest.raises(Failure, match="outside its 128 bytes") as caught:
        run(hosts[32], "extern __shared__ int s[]; s[i + 1] = 1;", 32, shared_bytes=128)
    assert caught.value.kind is Kind.OVERRUN


@pytest.mark.parametrize(("spelt", "dtype"), [("__half", np.float16), ("__nv_bfloat16", bfloat16)])
def test_narrow_floats_convert_as_numpy_does(hosts, spelt, dtype):
    every = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    with np.errstate(all="ignore"):
        wide = every.astype(np.float32)
        ties = (wide[:-1] / 2 + wide[1:] / 2).astype(np.float32)
        floats = np.concatenate([ties, np.nextafter(ties, np.float32(0)), np.float32([65520, 3.4e38])])
        floats = floats[~np.isnan(floats)]
        expected = floats.astype(dtype)
    source = f"""#include <cuda_bf16.h>
        extern "C" __global__ void k(const {spelt}* h, float* widened, const float* f, {spelt}* narrowed) {{
            for (int i = 0; i < 65536; ++i) widened[i] = h[i];
            for (int i = 0; i < {len(floats)}; ++i) narrowed[i] = f[i]; }}"""
    arguments = every, Out(1 << 16, np.float32), floats, Out(len(floats), dtype)
    widened, narrowed = hosts[32].launch(Kernel("k", cuda=source), *arguments, threads=1)
    assert np.array_equal(widened, wide, equal_nan=True)
    assert narrowed.tobytes() == expected.tobytes()
