// bfloat16 for the CPU.
#pragma once

#include "cuda_fp16.h"

using __nv_bfloat16 = lanewise::Narrow<7>;
using __nv_bfloat162 = lanewise::Pair<__nv_bfloat16>;

static inline __nv_bfloat16 __float2bfloat16(float value) { return value; }
static inline __nv_bfloat16 __float2bfloat16_rn(float value) { return value; }
static inline float __bfloat162float(__nv_bfloat16 value) { return value; }
LANEWISE_REINTERPRET(__bfloat16_as_ushort, unsigned short, __nv_bfloat16)
LANEWISE_REINTERPRET(__ushort_as_bfloat16, __nv_bfloat16, unsigned short)
