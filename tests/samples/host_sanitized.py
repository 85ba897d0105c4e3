"""Faults that leave every output right, for `--sanitize` on the host devices."""

import numpy as np
import pytest

from lanewise import Kernel, Out, Pointer, Struct

BODIES = {
    "sound": "own[i & 3] = a[i] = b[i] = dynamic[i] = p.x[i]; __syncthreads(); seen = own[i & 3] + a[63 - i];",
    "wraps": "__shared__ int n; n = 0x7fffffff; atomicAdd(&n, 1); seen = int(1e30f * i);",
    "buffer": "seen = p.x[i + 1];",
    "before": "seen = y[i - 1];",
    "static": "a[i] = b[i] = 0; __syncthreads(); seen = at(a, i + 1) + at(b, i + 1);",
    "dynamic": "seen = dynamic[i + 1];",
    "local": "own[i & 3] = 0; __syncthreads(); seen = at(own, 4);",
    "overflow": "seen = p.x[i] + 0x7fffffff;",
    "misaligned": "seen = ((const int4*)p.x)->y;",
}
SOURCE = """struct P { const int* x; };
__device__ __noinline__ int at(const int* array, int index) { return array[index]; }
""" + "\n".join(
    f'extern "C" __global__ void k_{name}(P p, int* y) {{ __shared__ int a[64], b[64]; extern __shared__ int dynamic[];'
    f" int own[4], i = threadIdx.x; volatile int seen; {body} y[i] = 1; }}"
    for name, body in BODIES.items()
)


@pytest.mark.parametrize("kernel", [Kernel(f"k_{name}", cuda=SOURCE) for name in BODIES], ids=BODIES)
def test_fault(device, kernel):
    x = Pointer(np.ones(65, np.int32), 1)
    assert device.launch(kernel, Struct(x), Out(64, np.int32), threads=64, shared_bytes=256)[0].all()
