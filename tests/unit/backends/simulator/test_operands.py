"""Constants, halves, modifiers and modes, by examples that are worked from the ISA guides.

Each example is a chip, the registers before, a line as LLVM prints it, and the registers after.
"""

# ruff: noqa: E501 (an example is one line)

import pytest

from lanewise.backends.simulator import registers
from lanewise.backends.simulator.counters import Queue
from lanewise.backends.simulator.faults import Fault, Unsupported
from lanewise.backends.simulator.syntax import operand

from .machine import USUAL, Machine

CONSTANTS = """
942  |                   | v_mov_b32 v0, -16                    | v0=fffffff0
942  |                   | v_mov_b32 v0, -4.0                   | v0=c0800000
942  |                   | v_mov_b32 v0, 0.15915494             | v0=3e22f983
942  |                   | v_mov_b64 v[0:1], -2                 | v[0:1]=fffffffffffffffe
942  |                   | v_mov_b64 v[0:1], 0.5                | v[0:1]=3fe0000000000000
942  |                   | v_mov_b64 v[0:1], 0.15915494309189532| v[0:1]=3fc45f306dc9c882
942  |                   | v_mov_b64 v[0:1], 0xffffff00         | v[0:1]=00000000ffffff00
942  |                   | v_add_f64 v[0:1], 0xc0590000, 0      | v[0:1]=c059000000000000
942  |                   | v_add_f64 v[0:1], 0xffffffff, 0      | v[0:1]=ffffffff00000000
942  |                   | v_add_f64 v[0:1], 0xc059000000000000, 0 | v[0:1]=c059000000000000
942  |                   | v_add_f64 v[0:1], 3, 0               | v[0:1]=3
942  | v[0:1]=0          | v_cmp_lt_i64 vcc, 0xffffff00, v[0:1] | vcc=ffffffffffffffff
942  | v[0:1]=100000000  | v_cmp_lt_u64 vcc, 0xffffff00, v[0:1] | vcc=ffffffffffffffff
942  |                   | s_mov_b64 s[0:1], 0xffffff00         | s[0:1]=00000000ffffff00
942  |                   | s_mov_b64 s[0:1], -1                 | s[0:1]=ffffffffffffffff
942  |                   | s_ashr_i64 s[0:1], 0xffffff00, 4     | s[0:1]=fffffffffffffff0
942  |                   | s_movk_i32 s0, 0x8001                | s0=ffff8001
942  | s0=8001           | s_cmpk_eq_u32 s0, 0x8001             | src_scc=1
942  | s0=8001           | s_cmpk_eq_i32 s0, 0x8001             | src_scc=0
942  |                   | v_add_f16 v0, 1.0, 0.5               | v0=3e00
942  |                   | v_mul_f16 v0, 0.15915494, 1.0        | v0=3118
942  |                   | v_add_f16 v0, 0x3c01, 0              | v0=3c01
942  |                   | v_add_f16 v0, 3, 4                   | v0=7
942  |                   | v_add_u16 v0, -1, 0                  | v0=ffff
942  |                   | v_add_u16 v0, 0.15915494, 0          | v0=f983
942  |                   | v_ldexp_f16 v0, 1.0, 2.0             | v0=7c00
942  |                   | v_pk_add_f16 v0, 1.0, 0              | v0=00003c00
942  |                   | v_pk_add_f16 v0, 1.0, 0 op_sel_hi:[0,1] | v0=3c003c00
942  |                   | v_pk_add_u16 v0, 1.0, 0              | v0=3f800000
942  |                   | v_pk_add_u16 v0, -2, 1               | v0=ffffffff
1100 |                   | v_pk_add_f16 v0, 0x40003c00, 0       | v0=40003c00
942  |                   | v_pk_add_f32 v[0:1], 1.0, 0 op_sel_hi:[0,1] | v[0:1]=3f8000003f800000
950  | v1=3c003c00       | v_dot2_f32_f16 v0, 0, v1, 0          | v0=0
1100 |                   | v_dot2_f32_f16 v0, 0x3c003c00, 0x40004400, 1.0 | v0=40e00000
1100 | s1=5              | v_add_nc_u32 v0, s1, null            | v0=5
1100 | s0=5              | v_add_co_u32 v0, null, -1, 2         | v0=1 s0=5
"""
HALVES = """
942  | v0=aaaabbbb v1=11110002             | v_add_u16 v0, v1, v1                     | v0=00000004
1100 | v0=aaaabbbb v1=11110002             | v_add_nc_u16 v0, v1, v1                  | v0=aaaa0004
942  | v0=aaaabbbb v1=00030002             | v_mad_u16 v0, v1, v1, v1                 | v0=aaaa0006
942  | v0=aaaabbbb v1=00030002             | v_mad_legacy_u16 v0, v1, v1, v1          | v0=00000006
942  | v0=aaaabbbb v1=00030002             | v_mad_u16 v0, v1, v1, v1 op_sel:[0,1,0,1] | v0=0008bbbb
942  | v0=aaaabbbb v1=00030002             | v_mad_u16 v0, v1, v1, v1 op_sel:[0,0,1,0] | v0=aaaa0007
1100 | v0=aaaabbbb v1=00050002             | v_sub_nc_u16 v0.h, v1.h, v1.l            | v0=0003bbbb
1100 | v0=aaaabbbb v1=00050002             | v_sub_nc_u16 v0.h, v1.h, v1.l op_sel:[1,0,1] | v0=0003bbbb
1100 | v0=aaaabbbb s1=00050002             | v_sub_nc_u16 v0.l, s1, 1 op_sel:[1,0,0]  | v0=aaaa0004
1100 | v0=3c00bbbb v1=40004200             | v_fmac_f16 v0.h, v1.l, v1.h op_sel:[0,1,0,1] | v0=4700bbbb
1100 | v0=aaaabbbb v1=00050002 s0=ffffffff | v_cndmask_b16 v0.l, v1.l, -v1.h, s0      | v0=aaaa8005
1100 | v1=00050002                         | v_cmpx_lt_u16 v1, v1 op_sel:[0,1]        | exec_lo=ffffffff
1100 | v1=12345678 v2=00080004             | v_alignbit_b32 v0, v1, v1, v2.h op_sel:[0,0,1,0] | v0=78123456
942  | v1=3c004000                         | v_pack_b32_f16 v0, v1, -v1 op_sel:[1,0,0] | v0=c0003c00
950  | v0=aaaabbbb v1=f0f0 v2=cccc v3=aaaa0000 | v_bitop3_b16 v0, v1, v2, v3 bitop3:0x1d op_sel:[0,0,1,0] | v0=aaaa1d1d
950  | v1=f0f0f0f0 v2=cccccccc v3=aaaaaaaa | v_bitop3_b32 v0, v1, v2, v3 bitop3:0xe2  | v0=e2e2e2e2
950  | v1=f0f0f0f0 v2=cccccccc v3=aaaaaaaa | v_bitop3_b32 v0, v1, v2, v3              | v0=0
"""
BYTES = """
942  | v1=00480000               | v_cvt_f32_fp8_sdwa v0, v1 src0_sel:BYTE_2               | v0=40000000
1201 | v1=00004800               | v_cvt_f32_fp8 v0, v1 byte_sel:1                         | v0=40800000
950  | v1=48380000               | v_cvt_pk_f32_fp8_sdwa v[2:3], v1 src0_sel:WORD_1        | v[2:3]=408000003f800000
1201 | v1=48380000               | v_cvt_pk_f32_fp8 v[2:3], v1.h op_sel:[1,0]              | v[2:3]=408000003f800000
950  | v0=aaaabbbb               | v_cvt_pk_fp8_f32 v0, 1.0, -4.0 op_sel:[0,0,1]           | v0=c838bbbb
950  | v1=00003800               | v_cvt_scalef32_f32_fp8 v0, v1, 4.0 op_sel:[1,0,0]       | v0=40800000
950  | v1=00380000               | v_cvt_scalef32_f32_fp8 v0, v1, 4.0 op_sel:[0,1,0]       | v0=40800000
950  | v1=f2000000               | v_cvt_scalef32_pk_f16_fp4 v0, v1, 2.0 op_sel:[1,1,0]    | v0=ca004000
950  | v0=aaaabbbb               | v_cvt_scalef32_pk_fp4_f32 v0, 2.0, -4.0, 2.0 op_sel:[0,0,1,0] | v0=aaaac2bb
950  | v0=aaaabbbb v1=c4004000   | v_cvt_scalef32_pk_fp4_f16 v0, v1, 2.0 op_sel:[0,0,0,1]  | v0=aac2bbbb
950  | v0=aaaabbbb v1=c4004000   | v_cvt_scalef32_pk_fp8_f16 v0, v1, 2.0 op_sel:[0,0,1]    | v0=c038bbbb
1100 | v1=000002ff v2=0000fe03   | v_dot4_i32_iu8 v0, v1, v2, 0                            | v0=4f9
1100 | v1=000002ff v2=0000fe03   | v_dot4_i32_iu8 v0, v1, v2, 0 neg_lo:[1,0,0]             | v0=1f9
1100 | v1=000002ff v2=0000fe03   | v_dot4_i32_iu8 v0, v1, v2, 0 neg_lo:[0,1,0]             | v0=2f9
1100 | v1=f000002f v2=100000e3   | v_dot8_i32_iu4 v0, v1, v2, 1 neg_lo:[1,1,0]             | v0=fffffff9
1100 | v1=ff v2=80000000         | v_dot4_i32_iu8 v0, v1, 1, v2 neg_lo:[1,0,0] clamp       | v0=80000000
"""
SDWA = """
942 | v0=aaaaaaaa v1=8899f102 | v_mov_b32_sdwa v0, v1 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_1 | v0=000000f1
942 | v0=aaaaaaaa v1=8899f102 | v_mov_b32_sdwa v0, sext(v1) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_3 | v0=ffffff88
942 | v0=aaaaaaaa v1=8899f102 | v_mov_b32_sdwa v0, sext(v1) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_0 | v0=fffff102
942 | v0=aaaaaaaa v1=8899f102 | v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_PAD src0_sel:WORD_1 | v0=00009900
942 | v0=aaaaaaaa v1=8899f102 | v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:WORD_1 | v0=ffff9900
942 | v0=aaaaaaaa v1=8899f102 | v_mov_b32_sdwa v0, v1 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:DWORD | v0=aa02aaaa
942 | v0=aaaaaaaa v1=8899f102 | v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_0 | v0=0002aaaa
942 | v0=aaaaaaaa v1=8899f102 | v_sub_u16_sdwa v0, v1, v1 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_0 src1_sel:BYTE_1 | v0=0000ff11
942 | v0=aaaaaaaa v1=8899f102 | v_sub_u16_sdwa v0, v1, sext(v1) dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_0 src1_sel:BYTE_1 | v0=aaaa0011
942 | v0=aaaaaaaa v1=3c00c000 | v_add_f16_sdwa v0, -v1, |v1| dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:WORD_1 src1_sel:DWORD | v0=3c000000
942 | v1=8899f102 | v_cmp_lt_i32_sdwa s[0:1], sext(v1), v1 src0_sel:BYTE_1 src1_sel:BYTE_0 | s[0:1]=ffffffffffffffff
942 | v1=8899f102 exec=f0 | v_cmpx_lt_i32_sdwa s[0:1], sext(v1), v1 src0_sel:BYTE_1 src1_sel:BYTE_0 | s[0:1]=f0 exec=f0
"""
PACKED = """
942  | v1=00300002 v2=00100001   | v_pk_sub_u16 v1, v1, v2                                      | v1=00200001
942  | v1=00300002 v2=00100001   | v_pk_sub_u16 v1, v1, v2 op_sel:[1,0] op_sel_hi:[0,1]         | v1=fff2002f
942  | v1=00300002 v2=00100001   | v_pk_sub_u16 v1, v1, v2 op_sel:[0,1] op_sel_hi:[1,0] clamp   | v1=002f0000
942  | v1=00030002               | v_pk_mad_u16 v0, v1, v1, v1                                  | v0=000c0006
942  | v1=42004000 v2=3c003800   | v_pk_add_f16 v0, v1, v2 neg_lo:[1,0] neg_hi:[0,1]            | v0=4000be00
942  | v1=42004000               | v_pk_fma_f16 v0, v1, v1, v1                                  | v0=4a004600
942  | v1=42004000 v0=3c003800   | v_pk_fmac_f16 v0, v1, v1                                     | v0=49004480
942  | v[0:1]=404000003f800000   | v_pk_mul_f32 v[0:1], v[0:1], v[0:1] op_sel:[0,1] op_sel_hi:[0,0] neg_hi:[1,0] | v[0:1]=bf80000040400000
942  | s[0:1]=404000003f800000   | v_pk_add_f32 v[0:1], s[0:1], 0                               | v[0:1]=404000003f800000
942  | v[0:1]=200000001 v[2:3]=400000003 | v_pk_mov_b32 v[0:1], v[2:3], v[0:1] op_sel:[1,0]     | v[0:1]=100000004
942  | v1=4200c000               | v_fma_mix_f32 v0, v1, |v1|, 1.0 op_sel:[1,0,0] op_sel_hi:[1,1,0] | v0=40e00000
942  | v1=40400000               | v_fma_mix_f32 v0, v1, v1, -v1 op_sel:[1,0,0]                 | v0=40c00000
942  | v0=aaaabbbb v1=40400000   | v_fma_mixlo_f16 v0, v1, v1, 1.0 op_sel_hi:[0,0,1]            | v0=aaaa4900
942  | v0=aaaabbbb v1=40400000   | v_fma_mixhi_f16 v0, v1, v1, 0 clamp                          | v0=3c00bbbb
1100 | v0=1 v1=2                 | v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0               | v0=2 v1=1
1100 | v0=1 v1=2 vcc_lo=1        | v_dual_cndmask_b32 v0, 7, v1 :: v_dual_add_nc_u32 v1, 8, v0  | v0=2 v1=9
1100 | v0=3f800000 v1=40000000   | v_dual_fmac_f32 v0, v1, v1 :: v_dual_fmamk_f32 v1, v1, 0x40400000, v0 | v0=40a00000 v1=40e00000
"""
MODIFIERS = """
942  | v1=c0000000                    | v_add_f32 v0, -v1, -|v1|              | v0=0
942  | v1=c0000000                    | v_add_f32 v0, |v1|, neg(0.5)          | v0=3fc00000
942  | v[2:3]=c000000000000000        | v_mul_f64 v[0:1], |v[2:3]|, -v[2:3]   | v[0:1]=4010000000000000
942  | v1=ff800001 vcc=0              | v_cndmask_b32 v0, |v1|, v1, vcc       | v0=7f800001
942  |                                | v_add_f32 v0, 4.0, 0 clamp            | v0=3f800000
942  |                                | v_add_f32 v0, 0.5, 0 clamp            | v0=3f000000
942  |                                | v_mul_f32 v0, -4.0, 0 clamp           | v0=0
942  | v1=7fc00000                    | v_add_f32 v0, v1, 0 clamp             | v0=0
942  | v1=7fc00000 mode=2f0           | v_add_f32 v0, v1, 0 clamp             | v0=7fc00000
1201 | v1=7fc00000 mode=f0            | v_add_f32 v0, v1, 0 clamp             | v0=0
942  | mode=0                         | v_add_f32 v0, 1.0, 0.5 mul:4          | v0=40c00000
942  | mode=0                         | v_add_f32 v0, 1.0, 0.5 div:2 clamp    | v0=3f400000
942  | mode=0                         | v_mul_f32 v0, -1.0, 0 mul:2           | v0=0
1100 | mode=200                       | v_add_f32 v0, 1.0, 0 mul:2            | v0=3f800000
1100 | mode=20                        | v_add_f32 v0, 1.0, 0 mul:2            | v0=3f800000
1201 | mode=f0                        | v_add_f32 v0, 1.0, 0 mul:2            | v0=40000000
1201 | mode=f0 v1=00400000            | v_add_f32 v0, v1, 0 mul:2             | v0=0
1201 | mode=f0 v1=80800000            | v_add_f32 v0, v1, 0 div:2             | v0=80000000
"""
MODES = """
942  | mode=3e0 v1=80400000           | v_mul_f32 v0, v1, 4.0                 | v0=80000000
942  | mode=3e0 v1=00800000           | v_mul_f32 v0, v1, 0.5                 | v0=00400000
942  | mode=3d0 v1=80400000           | v_mul_f32 v0, v1, 4.0                 | v0=81000000
942  | mode=3d0 v1=00800000           | v_mul_f32 v0, v1, 0.5                 | v0=0
942  | mode=3b0 v1=8200               | v_mul_f16 v0, v1, 4.0                 | v0=8000
942  | mode=370 v1=0400               | v_mul_f16 v0, v1, 0.5                 | v0=0
942  | mode=3c0 v1=0200               | v_cvt_f32_f16 v0, v1                  | v0=38000000
942  | mode=0f0 v1=7f800001 exec=0    | v_max_f32 v1, v1, 1.0                 | v1=7f800001
942  | mode=0f0 v1=00000001           | v_max_f32 v0, v1, 0                   | v0=1
1201 | mode=0f0 v1=7f800001           | v_max_num_f32 v0, v1, 1.0             | v0=3f800000
942  | v1=7f800001                    | v_cvt_f16_f32 v0, v1                  | v0=7e00
942  | v1=ff800123                    | v_mul_f32 v0, v1, 1.0                 | v0=ffc00123
"""
# Where sources disagree, or the ISA allows an error, the result moves with the bias.
BIASES = """
942  | v1=3f801000 v2=30000000        | v_fma_mixlo_f16 v3, v1, 1.0, v2       | v3=7ff53c00
942  | v1=3f801000 v2=30000000 bias=1 | v_fma_mixlo_f16 v3, v1, 1.0, v2       | v3=7ff53c01
942  | v1=3f400000                    | v_rcp_f32 v0, v1                      | v0=3faaaaaa
942  | v1=40400000                    | v_rcp_f32 v0, v1                      | v0=3eaaaaab
942  | v1=3fffffff                    | v_rcp_f32 v0, v1                      | v0=3f000001
942  | v[0:1]=4008000000000000        | v_rcp_f64 v[0:1], v[0:1]              | v[0:1]=3fd5555540000000
942  | v[0:1]=bfffffffffffffff        | v_rcp_f64 v[0:1], v[0:1]              | v[0:1]=bfe0000000000001
942  | v1=41100000                    | v_sqrt_f32 v0, v1                     | v0=40400000
942  | v1=3f000000 bias=1             | v_sin_f32 v0, v1                      | v0=0
942  | v1=40400000 bias=1             | v_rcp_f32 v0, v1                      | v0=3eaaaaab
942  | v1=40400000 bias=-1            | v_rcp_f32 v0, v1                      | v0=3eaaaaaa
942  | v1=41100000 bias=1             | v_sqrt_f32 v0, v1                     | v0=40400001
942  | v1=3f800000 bias=1             | v_log_f32 v0, v1                      | v0=0
942  | v1=d800 bias=-1                | v_exp_f16 v0, v1                      | v0=0
942  | bias=1                         | v_sqrt_f64 v[0:1], 4.0                | v[0:1]=400000001fffffff
942  | v1=00010001 v2=3c003c00        | v_dot2_f32_f16 v0, v1, v2, 0          | v0=0
942  | v1=00010001 v2=3c003c00        | v_dot2_f32_f16 v0, v2, v1, 1          | v0=0
942  | v1=04000400 v2=3c003c00        | v_dot2_f32_f16 v0, v2, v1, 0          | v0=39000000
950  | v1=00000080 v2=00003f00        | v_dot2_f32_bf16 v0, v2, v1, 0         | v0=0
942  | v1=00010001 v2=3c003c00 bias=1 | v_dot2_f32_f16 v0, v1, v2, 0          | v0=34000001
"""
# On each side of the thresholds at which a division's operands are scaled.
DIVISION = """
942  | v1=0f800000 v2=3f800000 exec=1 | v_div_scale_f32 v0, vcc, v1, v1, v2   | v0=2f800000 vcc=1
942  | v1=10000000 v2=3f800000 exec=1 | v_div_scale_f32 v0, vcc, v1, v1, v2   | v0=10000000 vcc=0
942  | v1=3f800000 v2=0f800000 exec=1 | v_div_scale_f32 v0, vcc, v2, v1, v2   | v0=2f800000 vcc=1
942  | v1=3f800000 v2=10000000 exec=1 | v_div_scale_f32 v0, vcc, v2, v1, v2   | v0=10000000 vcc=0
942  | v1=7e800000 v2=7f000000 exec=1 | v_div_scale_f32 v0, vcc, v1, v1, v2   | v0=5e800000 vcc=0
942  | v1=7e000000 v2=7f000000 exec=1 | v_div_scale_f32 v0, vcc, v1, v1, v2   | v0=7e000000 vcc=0
942  | v1=20000000 v2=0c000000 exec=1 | v_div_scale_f32 v0, vcc, v1, v1, v2   | v0=40000000 vcc=0
942  | v1=20000000 v2=0c800000 exec=1 | v_div_scale_f32 v0, vcc, v1, v1, v2   | v0=20000000 vcc=0
942  | v[2:3]=0ff0000000000000 exec=1 | v_div_scale_f64 v[0:1], vcc, v[2:3], v[2:3], 1.0 | v1=17f00000 vcc=1
942  | v[2:3]=1000000000000000 exec=1 | v_div_scale_f64 v[0:1], vcc, v[2:3], v[2:3], 1.0 | v1=10000000 vcc=0
942  | vcc=1                          | v_div_fmas_f32 v0, 0, 0, 2.0          | v0=60000000
942  | vcc=1 v1=3fffffff              | v_div_fmas_f32 v0, 0, 0, v1           | v0=1fffffff
942  | vcc=1 v[2:3]=04c0000000000000  | v_div_fmas_f64 v[0:1], 1, 0.5, v[2:3] | v[0:1]=1
942  | v1=4b800000 v2=00000001        | v_div_fixup_f32 v0, 1.0, v1, v2       | v0=0
942  | v1=4b000000 v2=00000001        | v_div_fixup_f32 v0, 1.0, v1, v2       | v0=3f800000
"""
MASKS_AND_SCALARS = """
942  | exec=8000000000000002 v0=5 v1=ffffffff | v_add_co_u32 v0, vcc, v1, 1     | v0=5 vcc=8000000000000002
942  | exec=2 v[0:1]=500000005              | v_mov_b64 v[0:1], 0               | v[0:1]=500000005
942  | exec=2 v0=50005                      | v_add_u16 v0, 1, 1                | v0=50005
1100 | exec_lo=6 vcc=ffffffffffffffff       | v_cmp_eq_u32 vcc_lo, 1, 1         | vcc=ffffffff00000006
942  | exec=6 vcc=1                         | v_cmpx_eq_u32 vcc, 1, 2           | vcc=0 exec=0
1100 | exec_lo=6 vcc_lo=1                   | v_cmpx_eq_u32 1, 2                | vcc_lo=1 exec_lo=0
942  | s[0:1]=1 exec=2 src_scc=1            | s_and_saveexec_b64 s[0:1], s[0:1] | s[0:1]=2 exec=0 src_scc=0
942  | m0=2 s5=7                            | s_movrels_b32 s0, s3              | s0=7
942  | m0=2 s[8:9]=700000008                | s_movreld_b64 s[0:1], s[8:9]      | s[2:3]=700000008
942  | m0=68                                | s_movreld_b32 s1, 9               | s105=9
1201 | exec=0 s1=40000000                   | s_mul_f32 s0, s1, 4.0             | s0=41000000
1201 | s0=3f800000 s1=40000000              | s_fmac_f32 s0, s1, s1             | s0=40a00000
1201 | s0=aaaabbbb s1=42004000              | s_add_f16 s0, s1, 1.0             | s0=00004200
1201 | s1=42004000                          | s_cvt_hi_f32_f16 s0, s1           | s0=40400000
1201 | s1=42004000                          | s_cvt_f32_f16 s0, s1              | s0=40000000
1201 | s1=c0200000                          | s_cvt_i32_f32 s0, s1              | s0=fffffffe
1201 | exec=0 s1=7fc00000                   | s_cmp_nlt_f32 s1, 0               | src_scc=1
1201 | src_scc=1 s1=7fc00000                | s_cmp_ge_f32 s1, 0                | src_scc=0
1201 | exec=0                               | v_s_rcp_f32 s0, 4.0               | s0=3e800000
"""
MATRICES = """
942  | v[0:1]=0 | v_mfma_f32_4x4x1_16b_f32 v[4:7], v0, v1, 2.0              | v[4:5]=4000000040000000 v7=40000000
942  | v[0:1]=0 | v_mfma_f64_4x4x4_4b_f64 v[4:5], v[0:1], v[0:1], 2.0       | v[4:5]=4000000000000000
942  | v[0:1]=0 | v_mfma_i32_4x4x4_16b_i8 v[4:7], v0, v1, -3                | v7=fffffffd
1201 | v[0:1]=0 v[2:3]=0 | v_wmma_f16_16x16x16_f16 v[4:7], v[0:3], v[0:3], 1.0 | v4=3c003c00 v7=3c003c00
942  | v0=40000000 v1=40400000 v[4:5]=0 v[6:7]=3f80000000000000 exec=0 | v_mfma_f32_4x4x1_16b_f32 v[4:7], v0, v1, v[4:7] | v4=40c00000 v7=40e00000
"""
TABLES = CONSTANTS, HALVES, BYTES, SDWA, PACKED, MODIFIERS, MODES, BIASES, DIVISION, MASKS_AND_SCALARS, MATRICES


def in_hexadecimal(text):
    return {name: int(value, 16) for name, value in (each.split("=") for each in text.split())}


def examples():
    for row in filter(None, "".join(TABLES).splitlines()):
        arch, before, rest = row.split("|", 2)
        line, _, after = rest.rpartition("|")
        yield pytest.param(f"gfx{arch.strip()}", before, line.strip(), after, id=line.strip())


@pytest.mark.parametrize(("arch", "before", "line", "after"), list(examples()))
def test_example(arch, before, line, after):
    machine, expected = Machine(arch, **in_hexadecimal(before)).run(line), in_hexadecimal(after)
    found = {name: machine[name][0] if isinstance(machine[name], list) else machine[name] for name in expected}
    assert found == expected


@pytest.mark.parametrize(
    ("line", "gap"),
    [
        ("v_cubeid_f32 v0, v1, v2, v3", "the opcode v_cubeid_f32"),
        ("s_rfe_b64 s[0:1]", "the opcode s_rfe_b64"),
        ("s_nor_f32 s0, s1, s2", "the opcode s_nor_f32"),
        ("s_add_saveexec_b64 s[0:1], s[0:1]", "the opcode s_add_saveexec_b64"),
        ("v_mfma_f32_1x1x1_f32 v0, v1, v2, v3", "the opcode v_mfma_f32_1x1x1_f32"),
        ("v_dot4_i32_iu8 v0, v1, v2, v3 neg_lo:[0,0,1]", "the opcode v_dot4_i32_iu8"),
        ("v_add_f32 v0, v1, v2 wobble", "the modifier wobble"),
        ("v_dot2_f32_f16 v0, v1, v2, v3 neg_hi:[1,0,0]", "the modifier neg_hi"),
        ("v_add_f32 v0, v1", "number of operands"),
        ("s_add_u32 s0, s1", "number of operands"),
        ("v_add_u32 v0, -v1, v2", "neg or abs"),
        ("v_dot2c_f32_f16 v0, |v1|, v2", "neg or abs"),
        ("v_mfma_f32_4x4x1_16b_f32 v[4:7], -v0, v1, 0", "neg or abs"),
        ("v_pk_lshlrev_b16 v0, v1, v2 neg_hi:[0,1]", "neg on an integer"),
        ("s_add_u32 s0, -s1, s2", "modifier on a scalar"),
        ("v_mov_b32 -v0, v1", "modifier on a destination"),
        ("v_add_u32 v0, sext(v1), v2", "sext outside SDWA"),
        ("v_and_b32 v0, v1, v2 clamp", "clamp"),
        ("v_mad_u64_u32 v[0:1], vcc, v1, v2, 0 clamp", "clamp"),
        ("v_cvt_i32_f32 v0, v1 mul:2", "output modifier"),
        ("v_add_f32 v0, v1.h, v2", "upper half of an operand"),
        ("v_mad_u32_u16 v0, v1, v2, v3 op_sel:[0,0,0,1]", "upper half of an operand"),
        ("v_mad_u16 v0, 1, v2, v3 op_sel:[1,0,0,0]", "upper half of a constant"),
        ("v_pk_add_f32 v[0:1], v[0:1], 1.0", "upper half of a constant"),
        ("v_dot2_f32_f16 v0, 1.0, v2, v3", "inline constant"),
        ("v_cvt_f32_bf16 v0, 1.0", "inline constant"),
        ("v_pk_fmac_f16 v0, 1.0, v2", "inline constant"),
        ("v_cndmask_b32 v0, v1, v2, v3", "a vector register in that place"),
        ("s_add_u32 null, s0, s1", "null destination"),
        ("s_movreld_b32 s2, s0", "beyond the scalar registers"),
        ("v_max_f32 v0, v1, v2", "signalling NaNs outside IEEE mode"),
        ("v_cvt_pk_f16_f32 v0, v2, v2", "flushing of packed f16"),
    ],
)
def test_gaps_are_named(line, gap):
    with pytest.raises(Unsupported, match=gap):
        Machine("gfx950", mode=0x70, v1=0x7F80_0001, m0=104).run(line)


def test_a_constant_for_sums_of_bf16_is_a_gap():
    with pytest.raises(Unsupported, match="inline constant"):
        Machine("gfx1201").run("v_wmma_bf16_16x16x16_bf16 v[4:7], v[0:3], v[0:3], 1.0")


def test_a_matrix_with_no_defined_result_is_a_fault():
    with pytest.raises(Fault, match="no defined result"):  # RDNA3 wants the same factors in both halves of the wave
        Machine("gfx1100", v0=range(32)).run("v_wmma_f32_16x16x16_f16 v[8:15], v[0:7], v[0:7], 0")


@pytest.mark.parametrize(
    ("line", "used"),
    [
        ("v_add_co_ci_u32 v0, s1, v2, s3, s4", "v0 s1 v2 s3 s4"),
        ("v_div_fmas_f64 v[0:1], v[2:3], s[4:5], 1.0", "v[0:3] s[4:5] vcc_lo"),
        ("v_add_f16 v0.h, v1.l, s2", "v0.h v1.l s2"),
        ("v_add_f16_sdwa v0, v1, v2 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_1 src1_sel:DWORD", "v[0:2]"),
        ("v_pk_add_f16 v0, v1, v2 op_sel_hi:[0,1]", "v0 v1.l v2"),
        ("v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, s2", "v0 v1 v3 s2"),
        ("v_cmpx_eq_u32 s0, v1, v2", "s0 v1 v2"),
        ("v_swap_b16 v0.h, v1.l", "v0.h v1.l"),
        ("v_swap_b32 v0, v1", "v0 v1"),
        ("v_permlane16_swap_b32 v0, v1", "v0 v1"),
        ("v_permlane16_b32 v0, v1, s2, s3", "v0 v1 s2 s3"),
        ("v_readlane_b32 s0, v1, s2", "s0 v1 s2"),
        ("v_writelane_b32 v0, s1, s2", "v0 s1 s2"),
        ("ds_bpermute_b32 v0, v1, v2", "v1 v2"),
        ("s_add_u32 s0, s1, s2", "s0 s1 s2"),
        ("s_mov_b32 s0, s1", "s0 s1"),
        ("s_add_f32 s0, s1, s2", "s0 s1 s2"),
        ("s_or_saveexec_b32 s0, s1", "s0 s1"),
        ("v_wmma_f32_16x16x16_f16 v[16:23], v[0:3], v[4:7], v[8:15]", "v[0:23]"),
    ],
)
def test_the_registers_that_must_not_await_a_load(line, used):
    each = [(registers.half_of if "." in word else registers.of)(operand(word)) for word in used.split()]
    assert Machine("gfx1201", mode=USUAL).decode(line).uses == sum(each)


def test_an_indexed_scalar_must_not_await_a_load():
    machine = Machine(m0=3)
    machine.wave.issue(Queue.SCALAR, registers.of(operand("s7")))
    with pytest.raises(Fault, match="uses s7 before a wait"):
        machine.run("s_movrels_b32 s0, s4")
