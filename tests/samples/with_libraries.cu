// A template that needs CUB, cooperative groups and <mma.h>.
#include <cooperative_groups.h>
#include <mma.h>

#include <cstdint>
#include <cub/cub.cuh>

namespace ns {
template <typename T, int THREADS>
__global__ void reduce(const T* x, T* sum) {
  static_assert(sizeof(nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float>) == 32, "eight a lane");
  using Reduce = cub::BlockReduce<T, THREADS>;
  __shared__ typename Reduce::TempStorage storage;
  const std::uint32_t rank = cooperative_groups::this_thread_block().thread_rank();
  const T total = Reduce(storage).Sum(x[rank]);
  if (rank == 0) *sum = total;
}
}  // namespace ns
