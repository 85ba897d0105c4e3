// Put before every CUDA or HIP source that is built for the CPU: what those languages have built in.
#pragma once

#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __maxnreg__(count)
#define __builtin_assume(condition) ((void)0)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Groups run one after another, on one thread. Unlike `static`, this may follow the user's own `static`.
#if LANEWISE_SANITIZE
#define __shared__ thread_local __align__(128 << 10)  // ASan gives such variables no red zones, so this leaves gaps
#else
#define __shared__ thread_local
#endif

#include "lanewise_scheduler.h"

#include "lanewise_launch.h"
#include "lanewise_collectives.h"
#include "lanewise_intrinsics.h"
#if LANEWISE_HIP
#include "cuda_fp16.h"  // hiprtc has __half built in
#include "lanewise_amd_matrix.h"
#include "lanewise_amd_scaled.h"
#else
#include "lanewise_packed.h"
#endif

// After the system's headers, which use this word as an attribute's name.
#define __noinline__ __attribute__((noinline))
