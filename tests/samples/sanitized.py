"""Kernels with faults that leave every output right, so that only a sanitizer can see them."""

import numpy as np

from lanewise import InOut, Kernel, assert_exact


def run(device, name, body):
    x = np.zeros(64, np.int32)
    text = f'extern "C" __global__ void {name}(volatile int* x, int zero) {{ const int i = threadIdx.x; {body} }}'
    (y,) = device.launch(Kernel(name, cuda=text), InOut(x), np.int32(0), threads=64)
    assert_exact(y, x)


SHARED = "__shared__ volatile int s[64]; s[i] = i; __syncthreads();"


def test_sound_before(device):
    run(device, "sound", f"{SHARED} x[i] = s[63 - i] & zero;")


def test_reads_beyond_a_buffer(device):
    run(device, "faulty_global", "int next = x[i + 1]; __syncthreads(); x[i] = next & zero;")


def test_reads_beyond_shared_memory(device):
    run(device, "faulty_shared", f"{SHARED} x[i] = s[i + 1 + zero] & zero;")


def test_races(device):
    run(device, "racy", f"{SHARED} s[63 - i] = i; x[i] = s[i] & zero;")


def test_sound_after(device):
    run(device, "sound", f"{SHARED} x[i] = s[63 - i] & zero;")
