"""What real CUDA files use. The same tests pass on `host:32` and on a GPU, which keeps the imitation honest."""

import ml_dtypes
import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, assert_exact, assert_within

GROUPS = Kernel(
    "groups",
    cuda="""
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;
__device__ int rank_in(cg::thread_group group) { group.sync(); return group.thread_rank() + 1000 * group.size(); }
extern "C" __global__ void groups(int* y) {
  cg::thread_block block = cg::this_thread_block();
  cg::thread_block_tile<8> tile = cg::tiled_partition<8>(cg::tiled_partition<32>(block));
  const int i = block.thread_rank();
  y += 12 * cg::this_grid().thread_rank();
  y[0] = rank_in(block), y[1] = rank_in(cg::tiled_partition(block, 4));
  y[2] = tile.meta_group_rank() + 10 * tile.meta_group_size();
  y[3] = tile.shfl(i, 2), y[4] = tile.shfl_down(i, 3), y[5] = tile.ballot(i % 3 == 0);
  y[6] = cg::reduce(tile, i, cg::plus<int>()), y[7] = cg::reduce(tile, i ^ 5, cg::greater<int>());
  y[8] = cg::inclusive_scan(tile, i), y[9] = cg::exclusive_scan(tile, i);
  y[10] = tile.shfl_xor(make_float4(0, 0, 0, i), 1).w;
  y[11] = cg::labeled_partition(cg::tiled_partition<32>(block), i % 4).thread_rank();
}""",
)
NARROW = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
extern "C" __global__ void narrow(const T* x, T* y, float2* wide) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const T a = x[3 * i], b = x[3 * i + 1], c = x[3 * i + 2];
  const auto both = __hmul2(JOIN(a, b), JOIN(c, c));
  y += 6 * i;
  y[0] = __hfma(a, b, c), y[1] = __hmax(a, b), y[2] = __hmin(a, __hneg(b)), y[3] = __hlt(a, b) ? __habs(a) : c;
  y[4] = both.x, y[5] = both.y;
  wide[i] = make_float2(__low2float(both), __high2float(both));
}"""
SCALARS = Kernel(
    "scalars",
    cuda="""
#include <cuda_runtime.h>
extern "C" __global__ void scalars(const float* x, int* y, float* fast, unsigned* counts) {
  const uint3 index = threadIdx;
  const int i = index.x;
  const float v = __ldcs(x + i);
  ((int4*)y)[i] = make_int4(__float2int_rn(v), __float2int_rd(v), __float2uint_ru(v), 4 * __saturatef(v));
  __stcs(fast + i, __fdividef(__expf(i / 8.f), 2) + __logf(i + 1));
  atomicInc(counts, 2), atomicDec(counts + 1, 4), atomicAdd_block(counts + 2, dim3(5).y);
}""",
)
DYNAMIC = """
#define DECLARE(name) extern __shared__ float name[]
extern __shared__ __align__(sizeof(double)) unsigned char raw[];
template <class T> __device__ T* typed() { extern __shared__ int words[]; return (T*)words; }
extern "C" __global__ void dynamic(float* y) {
  DECLARE(flat);
  extern __shared__ float tile[][4];
  __shared__ float fixed[8];
  const int i = threadIdx.x;
  flat[i] = i, fixed[i] = 100;
  __syncthreads();
  y[i] = tile[i / 4][i % 4] + ((float*)raw)[7 - i] * 10 + typed<float>()[1] + fixed[7 - i];
}"""


def test_cooperative_groups(device):
    (y,) = device.launch(GROUPS, Out((2, 64, 12), np.int32), groups=2, threads=(16, 4))
    i = np.arange(64)
    first, rank, tiles = i & -8, i % 8, i.reshape(8, 8)
    sums, ballots = tiles.cumsum(1).ravel(), ((tiles % 3 == 0) << np.arange(8)).sum(1)
    columns = [i + 64000, i % 4 + 4000, i // 8 % 4 + 40, first + 2, i + 3 * (rank < 5), ballots.repeat(8)]
    columns += [tiles.sum(1).repeat(8), first + 7, sums, sums - i, i ^ 1, i % 32 // 4]
    assert_exact(y, np.tile(np.stack(columns, 1).astype(np.int32), (2, 1, 1)))


@pytest.mark.parametrize(("name", "dtype"), [("half", np.float16), ("bfloat16", ml_dtypes.bfloat16)])
def test_narrow_floats(device, rng, name, dtype):
    x = rng.uniform(0.25, 4, (256, 3)).astype(dtype) * rng.choice([-1, 1], (256, 3)).astype(dtype)
    # The product is a tie, which only the smallest addend breaks.
    ulp, tiny = float(ml_dtypes.finfo(dtype).eps), ml_dtypes.finfo(dtype).smallest_subnormal
    x[0], x[1] = (1.5, 1 + ulp, -tiny), (0.0, -0.0, 1)
    options = [f"-DT={'half' if name == 'half' else 'nv_bfloat16'}", f"-DJOIN=__halves2{name}2"]
    outputs = Out((256, 6), dtype), Out((256, 2), np.float32)
    y, wide = device.launch(Kernel("narrow", cuda=NARROW, options=options), x, *outputs, threads=256)
    a, b, c = x.astype(np.float64).T
    columns = a * b + c, np.maximum(a, b), np.minimum(a, -b), np.where(a < b, abs(a), c), a * c, b * c
    expected = np.stack(columns, 1).astype(dtype)
    expected[0, 0], expected[1, 1] = 1.5 + ulp, 0.0
    assert_exact(y, expected)
    assert_exact(wide, expected[:, 4:].astype(np.float32))


def test_scalar_intrinsics(device):
    x = np.float32([0.5, 1.5, -2.5, 0.25, 3e9, -1e30, np.nan, 1e30])
    outputs = Out((8, 4), np.int32), Out(8, np.float32), InOut(np.zeros(3, np.uint32))
    y, fast, counts = device.launch(SCALARS, x, *outputs, threads=8)
    plain, limits = np.nan_to_num(x.astype(np.float64)), (-(2**31), 2**31 - 1)
    columns = np.rint(plain).clip(*limits), np.floor(plain).clip(*limits), np.ceil(plain).clip(0, 2**32 - 1)
    assert_exact(y, np.stack([*columns, 4 * plain.clip(0, 1)], 1).astype(np.int64).astype(np.int32))
    assert_within(fast, np.exp(np.arange(8) / 8) / 2 + np.log(np.arange(8) + 1), 2.0**-18)
    assert_exact(counts, np.uint32([8 % 3, -8 % 5, 8]))


def test_every_spelling_of_dynamic_shared_memory(device):
    (y,) = device.launch(Kernel("dynamic", cuda=DYNAMIC), Out(8, np.float32), threads=8, shared_bytes=32)
    assert_exact(y, np.float32([i + (7 - i) * 10 + 101 for i in range(8)]))
