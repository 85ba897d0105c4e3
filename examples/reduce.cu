// A sum over each group, as a project would keep it: a template in a namespace.
#include <cstdint>
#include <type_traits>

namespace demo {

template <typename T, int THREADS>
__global__ void reduce(const T* x, T* sums, std::uint32_t count) {
  static_assert(std::is_arithmetic<T>::value && (THREADS & (THREADS - 1)) == 0, "a number, and a power of two");
  __shared__ T partial[THREADS];
  const std::uint32_t at = blockIdx.x * THREADS + threadIdx.x;
  partial[threadIdx.x] = at < count ? x[at] : T(0);
  for (unsigned half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

}  // namespace demo
