#pragma once
#include "stddef.h"

// glibc's has these too, and kernels rely on it.
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

namespace std { using ::abs; using ::labs; using ::llabs; }
