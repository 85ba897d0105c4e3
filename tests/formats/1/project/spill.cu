#include "bug.h"
extern "C" __global__ void spill(int* y) { y[0] = y[WRONG] = 1; }
