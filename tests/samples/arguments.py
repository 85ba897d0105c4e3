"""The arguments that real kernels take, on every device that compiles C++ or OpenCL C.

A test whose name starts with `wrong`, `overrun` or `launch` must fail in that way.
"""

import ml_dtypes
import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, Pointer, Struct, assert_exact

TEXT = """
typedef struct { short by; G const int* x; char tag; } Inner;
typedef struct { char flag; Inner inner; double scale; G int* y; G const int* absent; int sizes[3]; } Params;

KERNEL void biased(G const int* bias, G int* y) { y[ID] = bias ? bias[ID] : -1; }
KERNEL void halves(G const int* begin, G const int* end, G int* low, G int* high) {
  low[ID] = begin[ID]; high[ID] = (end - begin) * 100 + (high - low); }
KERNEL void with_params(char first, Params p) {
  p.y[ID] = first + p.flag + p.inner.by * p.inner.x[ID] + p.inner.tag + (int)p.scale + !p.absent + p.sizes[2]; }
KERNEL void raw_bits(G const unsigned short* x, G unsigned short* y) { y[ID] = x[ID]; }
#define UNREAD(name, ...) KERNEL void name(__VA_ARGS__)
UNREAD(from_macro, G int* y, int n) { y[ID] = n; }
"""
CPP = f'#define KERNEL extern "C" __global__\n#define G\n#define ID threadIdx.x\n{TEXT}'
OPENCL = f"#define KERNEL kernel\n#define G global\n#define ID get_local_id(0)\n{TEXT}"
BIASED, HALVES, WITH_PARAMS, RAW_BITS, FROM_MACRO = (
    Kernel(name, cuda=CPP, hip=CPP, opencl=OPENCL)
    for name in ("biased", "halves", "with_params", "raw_bits", "from_macro")
)
SHARED = """extern "C" __global__ void mirror(int* y, int last) { extern __shared__ int s[]; int i = threadIdx.x;
    s[last - i] = i; __syncthreads(); y[i] = s[last - 7 + i]; }"""
MIRROR = Kernel(
    "mirror",
    cuda=SHARED,
    hip=SHARED,
    opencl="""kernel void mirror(global int* y, int last, local int* s) { int i = get_local_id(0);
        s[last - i] = i; barrier(CLK_LOCAL_MEM_FENCE); y[i] = s[last - 7 + i]; }""",
    shared_bytes=32,
)
FUNCTOR = """struct Twice { __device__ int operator()(int x) const { return 2 * x; } };
    struct alignas(16) Wide { char tag; float4 v; };
    extern "C" __global__ void apply(Twice f, Wide w, int* y) { y[threadIdx.x] = f(w.tag + w.v.w); }"""
APPLY = Kernel("apply", cuda=FUNCTOR, hip=FUNCTOR)
RANKS = Kernel(
    "ranks",
    cuda="""extern "C" __global__ void ranks(unsigned* y) { unsigned rank = 0;
    #ifdef __CUDA_ARCH__
      asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    #endif
      y[blockIdx.y * gridDim.x + blockIdx.x] = rank; }""",
)
# Each group reads what the next one wrote before the grid's barrier.
PASS_ON = """extern "C" __global__ void pass_on(int* notes, int* y) {
    __shared__ int own; int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (!threadIdx.x) own = 1000 * blockIdx.x;
    notes[i] = i; %s; y[i] = own + notes[(i + blockDim.x) %% (gridDim.x * blockDim.x)]; }"""
GRID_SYNC = Kernel(
    "pass_on",
    cuda="#include <cooperative_groups.h>\n" + PASS_ON % "cooperative_groups::this_grid().sync()",
    hip=PASS_ON % "__threadfence(); __ockl_grid_sync(); __threadfence()",
)
X = np.arange(10, 30, dtype=np.int32)


class Foreign:
    """An array that offers nothing but DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **keywords):
        return self._array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def params(y, sizes=(1, 2, 3)):
    inner = Struct(np.int16(3), Pointer(X, 2), np.int8(5))
    return Struct(np.int8(7), inner, np.float64(100), y, None, Struct(*np.int32(sizes)))


def with_params(device, y, threads=8):
    (y,) = device.launch(WITH_PARAMS, np.int8(1), params(y), threads=threads)
    return y, 3 * X[2:10] + 1 + 7 + 5 + 100 + 1 + 3


def halves(device, threads=4):
    out = Out(8, np.int32)
    (y,) = device.launch(HALVES, Pointer(X, 3), Pointer(X, X.size), out, Pointer(out, 4), threads=threads)
    return y, np.int32([*X[3:7], *[1704] * 4])


def test_null(device):
    assert_exact(*device.launch(BIASED, None, Out(8, np.int32), threads=8), np.int32(-1))
    assert_exact(*device.launch(BIASED, X, Out(8, np.int32), threads=8), X[:8])


def test_pointers_into_one_buffer(device):
    assert_exact(*halves(device))


def test_in_place(device):
    both = InOut(X)
    (y,) = device.launch(BIASED, Pointer(both, 10), Pointer(both), threads=10)
    assert_exact(y, np.tile(X[10:], 2))


def test_a_bare_output_twice_is_two_buffers(device):
    out = Out(4, np.int32)
    low, _ = device.launch(HALVES, X, X, out, out, threads=4)
    assert_exact(low, X[:4])


def test_struct(device):
    assert_exact(*with_params(device, Out(8, np.int32)))


def test_empty_and_aligned_structs(device):
    wide = Struct(np.int8(1), Struct(*np.float32([0, 0, 0, 20]), align=16))
    assert_exact(*device.launch(APPLY, Struct(), wide, Out(4, np.int32), threads=4), np.int32(42))


def test_dlpack(device):
    (y,) = device.launch(BIASED, Foreign(X[::-2]), InOut(Foreign(X[:10])), threads=10)
    assert_exact(y, Foreign(X[::-2]))


def test_narrow_floats(device):
    x = np.arange(8).astype(ml_dtypes.bfloat16)
    assert_exact(*device.launch(RAW_BITS, Pointer(x, 4), Out(4, x.dtype), threads=4), x[4:])


def test_shared_bytes(device):
    size = device.shared_bytes
    (y,) = device.launch(MIRROR, Out(8, np.int32), np.int32(size // 4 - 1), threads=8, shared_bytes=size)
    assert_exact(y, np.arange(8, dtype=np.int32)[::-1])


def test_too_much_shared_memory(device):
    device.launch(MIRROR, Out(8, np.int32), np.int32(7), threads=8, shared_bytes=device.shared_bytes + 1)


def test_clusters_of_one(device):
    assert_exact(*device.launch(BIASED, X, Out(8, np.int32), threads=8, cluster=1), X[:8])


@pytest.mark.parametrize("cluster", [(2, 1), (4, 2), (8, 2)], ids=str)
def test_cluster(device, cluster):
    (y,) = device.launch(RANKS, Out((4, 8), np.uint32), groups=(8, 4), threads=1, cluster=cluster)
    row, column = np.indices(y.shape, np.uint32)
    assert_exact(y, row % cluster[1] * cluster[0] + column % cluster[0])


def pass_on(device):
    _, y = device.launch(
        GRID_SYNC, Out(640, np.int32), Out((5, 128), np.int32), groups=5, threads=128, cooperative=True
    )
    ranks = np.arange(640, dtype=np.int32).reshape(5, 128)
    return y, ranks // 128 * 1000 + np.roll(ranks, -1, axis=0)


def test_cooperative(device):
    assert_exact(*pass_on(device))


def test_wrong_cooperative(device):
    y, expected = pass_on(device)
    assert_exact(y, expected + (expected < 130))


def test_wrong_cluster(device):
    (y,) = device.launch(RANKS, Out(4, np.uint32), groups=4, threads=1, cluster=2)
    assert_exact(y, np.uint32(0))


def test_wrong_null(device):
    assert_exact(*device.launch(BIASED, None, Out(8, np.int32), threads=8), np.int32([-1] * 6 + [0] * 2))


def test_wrong_pointer(device):
    y, expected = halves(device)
    assert_exact(y, expected + (np.arange(8) % 4 == 1))


def test_wrong_struct(device):
    y, expected = with_params(device, Out(8, np.int32))
    assert_exact(y, expected + (np.arange(8) < 2))


def test_overrun_pointer(device):
    halves(device, threads=5)


def test_overrun_struct(device):
    with_params(device, Pointer(Out(9, np.int32), 2))


def test_launch_short_struct(device):
    device.launch(WITH_PARAMS, np.int8(1), params(Out(8, np.int32), sizes=(1, 2)), threads=8)


def test_launch_too_few(device):
    device.launch(FROM_MACRO, Out(8, np.int32), threads=8)


def test_launch_too_wide(device):
    device.launch(FROM_MACRO, Out(8, np.int32), np.int64(1), threads=8)
