#include "bug.h"
kernel void add(global const int* x, int step, global int* y) {
  int at = get_global_id(0);
  y[at] = x[at] + step + (WRONG && at == 5);
}
