"""What ordinary HIP kernels use and the suites do not. The expected values owe nothing to the simulator's tables."""

import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, assert_exact, assert_within

N = 128
THREAD = np.arange(N)
LEVELS = {"default": [], "O0": ["-O0"]}


def kernels(parameters, body, before="", options=(), **more):
    """Parametrizes a test over the optimisation levels."""
    text = f'{before}\nextern "C" __global__ void k({parameters}) {{ unsigned t = threadIdx.x; {body} }}'
    made = [Kernel("k", hip=text, options=[*options, *level], **more) for level in LEVELS.values()]
    return pytest.mark.parametrize("kernel", made, ids=list(LEVELS))


def any_bits(rng, dtype, count=N):
    return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)


@kernels(
    "const int* x, const unsigned* at, int* d",
    """int own[200];
    for (int i = 0; i < 200; i++) own[i] = x[i] * t;
    for (int i = 0; i < 8; i++) own[at[8 * t + i] % 200] += i;
    d[t] = own[at[8 * t + 3] % 200] + ((short*)own)[at[t] % 400];""",
    options=["-fno-strict-aliasing"],
)
def test_scratch(device, rng, kernel):
    x, at = rng.integers(-999, 999, 200, np.int32), any_bits(rng, np.uint32, 8 * N)
    own = (x * THREAD[:, None]).astype(np.int32)
    for i in range(8):
        own[THREAD, at[i::8] % 200] += i
    (d,) = device.launch(kernel, x, at, Out(N, np.int32), threads=N)
    assert_exact(d, own[THREAD, at[3::8] % 200] + own.view(np.int16)[THREAD, at[:N] % 400])


@kernels(
    "const float* x, int from, int to, float* d",
    """typedef float V __attribute__((ext_vector_type(32)));
    V v = ((const V*)x)[t];
    v[to] = v[from] + v[t % 32];
    ((V*)d)[t] = v;""",
)
def test_indexed_registers(device, rng, kernel):
    x = rng.integers(99, size=(N, 32)).astype(np.float32)
    (d,) = device.launch(kernel, x, np.int32(19), np.int32(30), Out((N, 32), np.float32), threads=N)
    x[:, 30] = x[:, 19] + x[THREAD, THREAD % 32]
    assert_exact(d, x)


@kernels(
    "const int* x, int* d",
    """__shared__ int shared[128];
    int own[2] = {x[t], 7};
    shared[t] = 2 * x[t];
    int (*pick)(const int*) = t % 2 ? first : twice;
    d[t] = pick(t % 3 == 0 ? own : t % 3 == 1 ? shared + t : x + t) + fibonacci(t % 7);""",
    """__device__ __attribute__((noinline)) int first(const int* p) { return *p; }
    __device__ __attribute__((noinline)) int twice(const int* p) { return 2 * *p; }
    __device__ __attribute__((noinline)) int fibonacci(int n) {
      return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }""",
)
def test_calls_and_flat_pointers(device, rng, kernel):
    x = rng.integers(-999, 999, N, np.int32)
    (d,) = device.launch(kernel, x, Out(N, np.int32), threads=N)
    expected = x * (1 + (THREAD % 3 == 1)) * (2 - THREAD % 2) + np.array([0, 1, 1, 2, 3, 5, 8])[THREAD % 7]
    assert_exact(d, expected.astype(np.int32))


@kernels(
    "const long long* a, const long long* b, long long* d",
    """long long x = a[t], y = b[t];
    d += 6 * t;
    d[0] = x / y; d[1] = x % y; d[2] = (unsigned long long)x / (unsigned long long)y;
    d[3] = (int)x / ((int)y | 1); d[4] = (unsigned)x % ((unsigned)y | 1); d[5] = (short)x / (short)(y | 1);""",
)
def test_integer_division(device, rng, kernel):
    a, b = any_bits(rng, np.int64), any_bits(rng, np.int64) >> rng.integers(62, size=N) | 2

    def quotient(x, y):
        return (x - np.fmod(x, y)) // y

    columns = [
        quotient(a, b),
        np.fmod(a, b),
        (a.view(np.uint64) // b.view(np.uint64)).view(np.int64),
        quotient(a.astype(np.int32), b.astype(np.int32) | 1),
        a.astype(np.uint32) % (b.astype(np.uint32) | 1),
        quotient(a.astype(np.int16), (b | 1).astype(np.int16)),
    ]
    (d,) = device.launch(kernel, a, b, Out((N, 6), np.int64), threads=N)
    assert_exact(d, np.stack(columns, axis=1))


@kernels(
    "const float* a, const double* b, float* f, double* d",
    """t += 128 * blockIdx.x;
    f[2 * t] = a[t] / a[t ^ 1]; f[2 * t + 1] = sqrtf(fabsf(a[t]));
    d[2 * t] = b[t] / b[t ^ 1]; d[2 * t + 1] = sqrt(fabs(b[t]));""",
)
def test_quotients_and_roots_are_correctly_rounded(device, rng, kernel):
    a, b = (np.nan_to_num(any_bits(rng, type, 8 * N), nan=1) for type in (np.float32, np.float64))
    outputs = device.launch(kernel, a, b, Out((8 * N, 2), a.dtype), Out((8 * N, 2), b.dtype), groups=8, threads=N)
    for x, d in zip((a, b), outputs, strict=True):
        with np.errstate(all="ignore"):
            assert_exact(d, np.stack([x / x[np.arange(8 * N) ^ 1], np.sqrt(abs(x))], axis=1))


FUNCTIONS = {
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "cbrt": np.cbrt,
    "atan": np.arctan,
}


@kernels(
    "const float* x, float* f, double* d",
    "".join(
        f"f[7 * t + {i}] = {name}f(x[t]); d[7 * t + {i}] = {name}((double)x[t]);" for i, name in enumerate(FUNCTIONS)
    ),
)
def test_the_math_library(device, rng, kernel):
    """OpenCL's bounds, which ROCm's library keeps: at most 5 ULPs for these."""
    x = np.concatenate([rng.uniform(0.01, 20, N // 2), np.exp2(rng.uniform(20, 100, N // 2))]).astype(np.float32)
    outputs = device.launch(kernel, x, Out((N, 7), np.float32), Out((N, 7), np.float64), threads=N)
    with np.errstate(over="ignore"):
        true = np.stack([function(x.astype(np.longdouble)) for function in FUNCTIONS.values()], axis=1)
        for d in outputs:
            expected = true.astype(d.dtype)
            assert_within(d, expected, 5 * np.spacing(abs(np.where(np.isinf(expected), 0, expected))))


@kernels(
    "const int* x, int* words, unsigned long long* wide, float* f, double* d, int* tickets",
    """__shared__ int shared[3];
    __shared__ float sum;
    if (t < 3) shared[t] = 0, sum = 0;
    __syncthreads();
    int v = x[t];
    tickets[atomicAdd(words, 1)] = 1;
    atomicMin(words + 1, v); atomicMax((unsigned*)words + 2, (unsigned)v);
    atomicXor(words + 3, v); atomicSub(words + 4, v);
    atomicInc((unsigned*)words + 5, 9u); atomicDec((unsigned*)words + 6, 9u);
    atomicAdd(words + 7, atomicCAS(words + 8, 0, 5) == 0);
    atomicAdd(wide, (unsigned long long)v << 20); atomicAdd(f, (float)v); atomicAdd(d, (double)v);
    atomicAdd(shared, v); atomicOr(shared + 1, v); atomicAdd(&sum, (float)v);
    atomicAdd(words + 9, atomicCAS(shared + 2, 0, 5) == 0);
    __threadfence();
    __syncthreads();
    if (t == 0) atomicExch(words + 10 + blockIdx.x, shared[0] ^ shared[1]), atomicAdd(f + 1, sum);""",
)
def test_atomics(device, rng, kernel):
    x = rng.integers(-999, 999, N, np.int32)
    buffers = (np.zeros(size, type) for size, type in ((12, "i4"), (1, "i8"), (2, "f4"), (1, "f8"), (2 * N, "i4")))
    words, wide, f, d, tickets = device.launch(kernel, x, *map(InOut, buffers), groups=2, threads=N)
    total, mixed = 2 * x.sum(), x.sum() ^ np.bitwise_or.reduce(x)
    expected = [2 * N, x.min(), x[x < 0].max(), 0, -total, 2 * N % 10, -2 * N % 10, 1, 5, 2, mixed, mixed]
    assert_exact(words, np.array(expected, np.int32))
    assert_exact(np.concatenate([wide >> 20, f, d]), np.full(4, float(total)))
    assert_exact(tickets, np.ones(2 * N, np.int32))


@kernels(
    "const int* x, int* d",
    """int v = x[t];
    d += 7 * t;
    d[0] = __builtin_amdgcn_update_dpp(-1, v, 0x1B, 15, 15, false);      // quad_perm:[3,2,1,0]
    d[1] = __builtin_amdgcn_update_dpp(-1, v, 0x113, 15, 15, false);     // row_shr:3
    d[2] = v + __builtin_amdgcn_update_dpp(0, v, 0x102, 15, 15, true);   // row_shl:2
    d[3] = __builtin_amdgcn_update_dpp(-1, v, 0x125, 15, 5, false);      // row_ror:5, in banks 0 and 2
    d[4] = __builtin_amdgcn_update_dpp(-1, v, 0x140, 15, 15, false);     // row_mirror
    d[5] = __builtin_amdgcn_ds_swizzle(v, 0x041F);                       // swap neighbours
    d[6] = __builtin_amdgcn_readlane(v, 9) - __builtin_amdgcn_readfirstlane(v);""",
)
def test_moves_across_lanes(device, rng, kernel):
    x, lanes = rng.integers(9999, size=N, dtype=np.int32), device.sub_group_sizes[0]
    place, first = THREAD % 16, THREAD - THREAD % lanes
    columns = [
        x[THREAD ^ 3],
        np.where(place >= 3, np.roll(x, 3), -1),
        x + np.where(place < 14, np.roll(x, -2), 0),
        np.where(place // 4 % 2 == 0, np.roll(x.reshape(-1, 16), 5, axis=1).ravel(), -1),
        x[THREAD ^ 15],
        x[THREAD ^ 1],
        x[first + 9] - x[first],
    ]
    (d,) = device.launch(kernel, x, Out((N, 7), np.int32), threads=N)
    assert_exact(d, np.stack(columns, axis=1))


@kernels(
    "char small, double scale, short* d",
    """extern __shared__ short dynamic[];
    t += blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    unsigned group = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    dynamic[t] = table[t % 4] * *pointer + (int)(small * scale) + gridDim.z;
    __syncthreads();
    d[105 * group + t] = dynamic[104 - t] + group;""",
    "__constant__ signed char table[4] = {1, -2, 3, -4}; __device__ int value = 3; __device__ int* pointer = &value;",
    shared_bytes=210,
)
def test_grids_variables_and_scalars(device, kernel):
    (d,) = device.launch(
        kernel, np.int8(-6), np.float64(2.5), Out((24, 105), np.int16), groups=(2, 3, 4), threads=(3, 5, 7)
    )
    stored = np.array([1, -2, 3, -4])[np.arange(105) % 4] * 3 - 15 + 4
    assert_exact(d, (stored[::-1] + np.arange(24)[:, None]).astype(np.int16))


@kernels(
    "const _Float16* x, _Float16* d, float* f",
    """typedef _Float16 V __attribute__((ext_vector_type(2)));
    V a = ((const V*)x)[t], b = ((const V*)x)[t ^ 1];
    ((V*)d)[3 * t] = a.yx * -b;
    ((V*)d)[3 * t + 1] = a + V{1, 0.5};
    ((V*)d)[3 * t + 2] = V{a.x < b.y ? a.y : b.x, (_Float16)(t * 0.125f)};
    f[t] = __builtin_fmaf(a.y, b.x, t);""",
)
def test_halves(device, rng, kernel):
    a = rng.normal(size=(N, 2)).astype(np.float16)
    b = a[THREAD ^ 1]
    d, f = device.launch(kernel, a, Out((N, 3, 2), np.float16), Out(N, np.float32), threads=N)
    mixed = np.stack([np.where(a[:, 0] < b[:, 1], a[:, 1], b[:, 0]), THREAD / 8], axis=1).astype(np.float16)
    assert_exact(d, np.stack([a[:, ::-1] * -b, a + np.array([1, 0.5], np.float16), mixed], axis=1))
    assert_exact(f, (a[:, 1].astype(np.float64) * b[:, 0] + THREAD).astype(np.float32))


@kernels(
    "const float* x, float* d",
    "d[2 * t] = x[t] * 0.5f; d[2 * t + 1] = x[t] / x[0];",
    options=["-fgpu-flush-denormals-to-zero"],
)
def test_flushed_subnormals(device, kernel):
    x = np.array([1, 2.0**-126, -(2.0**-126), 2.0**-130, 3], np.float32)
    (d,) = device.launch(kernel, x, Out((5, 2), np.float32), threads=5)
    assert_exact(d, np.array([[0.5, 1], [0, x[1]], [-0.0, x[2]], [0, 0], [1.5, 3]], np.float32))


@kernels(
    "int* flag, long long* d",
    """long long start = wall_clock64();
    if (blockIdx.x == 1) atomicExch(flag, 1);
    while (!atomicAdd(flag, 0)) __builtin_amdgcn_s_sleep(1);
    d[blockIdx.x] = wall_clock64() >= start;""",
)
def test_a_group_can_wait_for_a_later_one(device, kernel):
    _, d = device.launch(kernel, InOut(np.zeros(1, np.int32)), Out(2, np.int64), groups=2, threads=1)
    assert_exact(d, np.ones(2, np.int64))
