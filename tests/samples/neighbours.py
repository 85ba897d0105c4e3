"""Kernels that stand side by side in a batch, each of which would change its neighbour if texts were only joined."""

import numpy as np
import pytest

from lanewise import Kernel, Out, assert_exact


def kernel(value, before="", name="k", body=""):
    cuda = f'{before}\nextern "C" __global__ void {name}(T* y) {{ {body} y[0] = {value}; }}'
    cuda = cuda if " T;" in before else cuda.replace("T*", "int*")
    opencl = (
        cuda.replace('extern "C" __global__', "kernel").replace("__device__", "").replace(f"{name}(", f"{name}(global ")
    )
    return Kernel(name, cuda=cuda, hip=cuda, opencl=opencl)


def instance(number):
    text = "template <int N> __global__ void k(int* y) { y[0] = N; }"
    return Kernel(f"k<{number}>", cuda=text, hip=text)


ELSE_2 = "#ifndef N\n#define N 2\n#endif"
# Each two are one batch, and each kernel should write its number.
PAIRS = {
    "namesakes": [(kernel(1), 1), (kernel(2), 2)],
    "macros": [(kernel("N", "#define N 1"), 1), (kernel("N", ELSE_2), 2)],
    "compilers_macro": [
        (kernel("FLT_MAX + NULL", "#undef FLT_MAX\n#undef NULL\n#define FLT_MAX 1\n#define NULL 0"), 1),
        (kernel("N", "#ifdef NULL\n#define N 2\n#else\n#define N 3\n#endif"), 2),
    ],
    "past_shared": [
        (kernel("s[4]", body="__shared__ volatile int s[4]; s[threadIdx.x + 4] = 1;"), 1),
        (kernel("s[4]", body="__shared__ volatile int s[4]; s[threadIdx.x + 4] = 2;"), 2),
    ],
    "types": [(kernel("sizeof(U)", "typedef char U;"), 1), (kernel("sizeof(U)", "typedef short U;"), 2)],
    "overloads": [
        (kernel("f(0)", "__device__ int f(int x) { return 1; }"), 1),
        (kernel("f(0)", "__device__ int f(float x) { return 2; }"), 2),
    ],
    "instances": [(instance(1), 1), (instance(2), 2)],
    "wrong": [(kernel(3), 3), (kernel(4), 5)],
    "broken": [(kernel(6), 6), (kernel("nothing", "\n\n"), 0)],
    "borrows_a_helper": [(kernel("g()", "__device__ int g() { return 1; }"), 1), (kernel("g()"), 1)],
    "borrows_a_macro": [(kernel("M", "#define M 1"), 1), (kernel("M"), 1)],
    "borrows_a_kernel": [(kernel(1, name="lent"), 1), (kernel("sizeof(&lent) > 0"), 1)],
    "compilers_name": [(kernel(7), 7), (kernel(8, "typedef int float4;"), 8)],
    "signature": [
        (kernel(9), 9),
        (Kernel("k", cuda='typedef unsigned uint32_t; extern "C" __global__ void k(uint32_t y) {}'), 0),
    ],
    "not_a_kernel": [(kernel(10), 10), (Kernel("k", cuda='extern "C" __device__ void k(int* y) { y[0] = 1; }'), 1)],
}
CASES = [pytest.param(*each, id=f"{name}{at}") for name, pair in PAIRS.items() for at, each in enumerate(pair)]


@pytest.mark.parametrize(("kernel", "number"), CASES)
def test_pair(device, kernel, number):
    (y,) = device.launch(kernel, Out(1, np.int32), threads=1)
    assert_exact(y, np.int32(number))
