#include "bug.h"
extern "C" __global__ void add(const int* x, int step, int* y) {
  int at = threadIdx.x;
  y[at] = x[at] + step + (WRONG && at == 5);
}
