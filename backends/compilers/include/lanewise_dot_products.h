// The headers of later CUDA releases leave __dp4a and __dp2a to functions that only NVIDIA's own front end has.
#define LANEWISE_DOT(name, type, instruction)                                                 \
  extern "C" __device__ __attribute__((always_inline)) inline type name(type a, type b, type c) { \
    type d;                                                                                   \
    asm(instruction " %0, %1, %2, %3;" : "=r"(d) : "r"(a), "r"(b), "r"(c));                   \
    return d;                                                                                 \
  }
LANEWISE_DOT(__nv_idp4a_s_s_impl, int, "dp4a.s32.s32")
LANEWISE_DOT(__nv_idp4a_u_u_impl, unsigned, "dp4a.u32.u32")
LANEWISE_DOT(__nv_idp2a_lo_s_s_impl, int, "dp2a.lo.s32.s32")
LANEWISE_DOT(__nv_idp2a_lo_u_u_impl, unsigned, "dp2a.lo.u32.u32")
LANEWISE_DOT(__nv_idp2a_hi_s_s_impl, int, "dp2a.hi.s32.s32")
LANEWISE_DOT(__nv_idp2a_hi_u_u_impl, unsigned, "dp2a.hi.u32.u32")
#undef LANEWISE_DOT
