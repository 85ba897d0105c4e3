// bfloat16 for the CPU.
#pragma once

#include "cuda_fp16.h"

using __nv_bfloat16 = lanewise::Narrow<7>;
using __nv_bfloat162 = lanewise::Pair<__nv_bfloat16>;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

LANEWISE_NARROW(__nv_bfloat16, __nv_bfloat162)
LANEWISE_NARROW_CONVERSIONS(bfloat16, __nv_bfloat16, __nv_bfloat162)
