"""What `launch` promises on every device."""

import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, assert_exact

WHERE = Kernel(
    "where",
    cuda="""extern "C" __global__ void where(int* y) {
        int x0 = blockIdx.x * 4 + threadIdx.x, x1 = blockIdx.y * 2 + threadIdx.y, x2 = blockIdx.z + threadIdx.z;
        y[(x2 * 6 + x1) * 8 + x0] = 100 * x2 + 10 * x1 + x0; }""",
    opencl="""kernel void where(global int* y) {
        int x0 = get_global_id(0), x1 = get_global_id(1), x2 = get_global_id(2);
        y[(x2 * 6 + x1) * 8 + x0] = 100 * x2 + 10 * x1 + x0; }""",
)
SCALARS = Kernel(
    "scalars",
    cuda="""extern "C" __global__ void scalars(signed char a, double* y, short b, float c, long long d, double e) {
        y[0] += a; y[1] += b; y[2] += c; y[3] += d; y[4] += e; }""",
    opencl="""kernel void scalars(char a, global double* y, short b, float c, long d, double e) {
        y[0] += a; y[1] += b; y[2] += c; y[3] += d; y[4] += e; }""",
)
SCALE = {
    "cuda": 'extern "C" __global__ void scale(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x] * BY; }',
    "opencl": "kernel void scale(global const float* x, global float* y) { int i=get_local_id(0); y[i] = x[i] * BY; }",
}


def reverse(shared_bytes):
    last = shared_bytes // 4 - 1
    return Kernel(
        "reverse",
        cuda=f"""extern "C" __global__ void reverse(int* y) {{ extern __shared__ int s[]; int i = threadIdx.x;
            s[{last} - i] = i; __syncthreads(); y[i] = s[{last} - 63 + i]; }}""",
        opencl=f"""kernel void reverse(global int* y, local int* s) {{ int i = get_local_id(0);
            s[{last} - i] = i; barrier(CLK_LOCAL_MEM_FENCE); y[i] = s[{last} - 63 + i]; }}""",
        shared_bytes=shared_bytes,
    )


def test_three_dimensions(device):
    (y,) = device.launch(WHERE, Out((5, 6, 8), np.int32), groups=(2, 3, 5), threads=(4, 2))
    assert_exact(y, np.tensordot([100, 10, 1], np.indices(y.shape), 1).astype(np.int32))


def test_scalars_and_in_out(device):
    start = np.ones(5)
    rest = np.int16(-300), np.float32(0.5), np.int64(-(2**40)), np.float64(1e300)
    (y,) = device.launch(SCALARS, np.int8(-3), InOut(start), *rest, threads=1)
    assert_exact(y, np.array([-2, -299, 1.5, 1 - 2**40, 1e300]))
    assert_exact(start, np.ones(5))


def test_options_strides_and_subnormals(device):
    x = np.full(16, 1e-40, np.float32)[::2]
    (y,) = device.launch(Kernel("scale", **SCALE, options=["-DBY=2"]), x, Out(8, np.float32), threads=8)
    assert_exact(y, x * np.float32(2))


@pytest.mark.parametrize("by", [2, 3])
def test_an_edited_header_is_rebuilt(device, tmp_path_factory, by):
    folder = tmp_path_factory.getbasetemp() / "my kernels"
    folder.mkdir(exist_ok=True)
    (folder / "by.h").write_text(f"#define BY {by}\n")
    for dialect, text in SCALE.items():
        (folder / dialect).write_text(f'#include "by.h"\n{text}')
    x = np.ones(8, np.float32)
    kernel = Kernel("scale", cuda=folder / "cuda", opencl=folder / "opencl")
    (y,) = device.launch(kernel, x, Out(8, np.float32), threads=8)
    assert_exact(y, x * np.float32(by))


def test_all_the_shared_memory(device):
    (y,) = device.launch(reverse(device.shared_bytes), Out(64, np.int32), threads=64)
    assert_exact(y, np.arange(64, dtype=np.int32)[::-1])


def test_skip_too_much_shared_memory(device):
    device.launch(reverse(device.shared_bytes + 4), Out(64, np.int32), threads=64)


def test_skip_too_many_threads(device):
    device.launch(reverse(256), Out(64, np.int32), threads=(1024, 1024))
