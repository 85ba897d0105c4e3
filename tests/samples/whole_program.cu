// A program as its author would run it, with a kernel that only `main` instantiates.
#include <cstdio>
#include <iostream>
#include <vector>

#include <cuda_runtime.h>

#define CHECK(call) if (cudaError_t status = (call)) std::cerr << cudaGetErrorString(status)

void defined_elsewhere(float* values);

template <typename T>
static __global__ void scale(T* values, T factor) { values[threadIdx.x] *= factor; }

int main() {
  std::vector<float> values(32, 1.0f);
  float* on_device;
  CHECK(cudaMalloc(&on_device, 32 * sizeof(float)));
  CHECK(cudaMemcpy(on_device, values.data(), 32 * sizeof(float), cudaMemcpyHostToDevice));
  scale<float><<<dim3(1),
                 32>>>(on_device, 2.0f);
  CHECK(cudaDeviceSynchronize());
  if (isfinite(values[0]) && min(1, 2) < max(1.0, 2.0)) defined_elsewhere(values.data());  // as nvcc allows
}
