"""The instruction families of AMD's chips, from the opcode tables in the Microcode Formats chapter of each ISA guide.

`amd.family_of` says how a family's name comes from its opcodes. Two are described in a guide but are not in its
tables: `s_call` of CDNA 2, and `v_mfma_scale`.
"""

_CDNA2, _CDNA3, _CDNA4, _RDNA3, _RDNA4 = "CDNA 2", "CDNA 3", "CDNA 4", "RDNA 3", "RDNA 4"

GUIDES = {
    "gfx90a": _CDNA2,
    "gfx942": _CDNA3,
    "gfx950": _CDNA4,
    **dict.fromkeys(("gfx1100", "gfx1101", "gfx1102"), _RDNA3),
    **dict.fromkeys(("gfx1200", "gfx1201"), _RDNA4),
}
# By the guides that have them.
FAMILIES = {
    (_CDNA2, _CDNA3, _CDNA4, _RDNA3, _RDNA4): """
        buffer_atomic_add buffer_atomic_and buffer_atomic_cmpswap buffer_atomic_dec buffer_atomic_inc buffer_atomic_max
        buffer_atomic_min buffer_atomic_or buffer_atomic_sub buffer_atomic_swap buffer_atomic_xor buffer_load
        buffer_load_format buffer_store buffer_store_format ds_add ds_and ds_append ds_bpermute ds_condxchg32 ds_consume
        ds_dec ds_inc ds_max ds_min ds_mskor ds_nop ds_or ds_permute ds_rsub ds_sub ds_swizzle ds_xor flat_atomic_add
        flat_atomic_and flat_atomic_cmpswap flat_atomic_dec flat_atomic_inc flat_atomic_max flat_atomic_min
        flat_atomic_or flat_atomic_sub flat_atomic_swap flat_atomic_xor flat_load flat_store global_atomic_add
        global_atomic_and global_atomic_cmpswap global_atomic_dec global_atomic_inc global_atomic_max global_atomic_min
        global_atomic_or global_atomic_sub global_atomic_swap global_atomic_xor global_load global_store s_abs s_absdiff
        s_add s_and s_and_saveexec s_ashr s_bcnt0 s_bcnt1 s_bfe s_bfm s_bitcmp0 s_bitcmp1 s_bitreplicate s_bitset0
        s_bitset1 s_branch s_brev s_buffer_load s_call s_cbranch s_cmov s_cmovk s_cmp s_cselect s_dcache_inv
        s_decperflevel s_endpgm s_endpgm_saved s_getpc s_getreg s_icache_inv s_incperflevel s_load s_lshl s_lshl1_add
        s_lshl2_add s_lshl3_add s_lshl4_add s_lshr s_max s_min s_mov s_movk s_movreld s_movrels s_mul s_mul_hi s_mulk
        s_nand s_nand_saveexec s_nop s_nor s_nor_saveexec s_not s_or s_or_saveexec s_pack_hh s_pack_lh s_pack_ll
        s_quadmask s_rfe s_sendmsg s_sendmsghalt s_sethalt s_setkill s_setpc s_setprio s_setreg s_setreg_imm32 s_sext
        s_sleep s_sub s_swappc s_trap s_waitcnt s_wakeup s_wqm s_xnor s_xnor_saveexec s_xor s_xor_saveexec scratch_load
        scratch_store tbuffer_load_format tbuffer_store_format v_add v_add3 v_add_co v_add_lshl v_alignbit v_alignbyte
        v_and v_and_or v_ashrrev v_bcnt v_bfe v_bfi v_bfm v_bfrev v_ceil v_cmp v_cmpx v_cndmask v_cos v_cubeid v_cubema
        v_cubesc v_cubetc v_cvt v_cvt_norm v_cvt_off v_cvt_pk v_div_fixup v_div_fmas v_div_scale v_dot2 v_dot4 v_dot8
        v_exp v_floor v_fma v_fmac v_fract v_frexp_exp v_frexp_mant v_ldexp v_lerp v_log v_lshl_add v_lshl_or v_lshlrev
        v_lshrrev v_mad v_max v_max3 v_mbcnt_hi v_mbcnt_lo v_med3 v_min v_min3 v_mov v_mqsad v_mqsad_pk v_msad v_mul
        v_mul_hi v_mul_lo v_nop v_not v_or v_or3 v_pack v_perm v_pk_add v_pk_ashrrev v_pk_fma v_pk_fmac v_pk_lshlrev
        v_pk_lshrrev v_pk_mad v_pk_max v_pk_min v_pk_mul v_pk_mul_lo v_pk_sub v_qsad_pk v_rcp v_rcp_iflag
        v_readfirstlane v_readlane v_rndne v_rsq v_sad v_sad_hi v_sat_pk v_sin v_sqrt v_sub v_sub_co v_subrev
        v_subrev_co v_swap v_trig_preop v_trunc v_writelane v_xad v_xnor v_xor
    """,
    (_CDNA2, _CDNA3, _CDNA4, _RDNA3): "ds_wrap s_addc s_addk s_barrier s_cmpk s_subb",
    (_CDNA2, _CDNA3, _CDNA4, _RDNA4): "buffer_atomic_pk_add global_atomic_pk_add",
    (_CDNA3, _CDNA4, _RDNA3, _RDNA4): "v_fmaak v_fmamk",
    (_CDNA2, _CDNA3, _CDNA4): """
        buffer_atomic_smax buffer_atomic_smin buffer_atomic_umax buffer_atomic_umin buffer_wbl2 ds_cmpst ds_read
        ds_read2 ds_read2st64 ds_read_addtid ds_write ds_write2 ds_write2st64 ds_write_addtid ds_wrxchg ds_wrxchg2
        ds_wrxchg2st64 flat_atomic_smax flat_atomic_smin flat_atomic_umax flat_atomic_umin global_atomic_smax
        global_atomic_smin global_atomic_umax global_atomic_umin s_andn1_saveexec s_andn1_wrexec s_andn2
        s_andn2_saveexec s_andn2_wrexec s_atomic_add s_atomic_and s_atomic_cmpswap s_atomic_dec s_atomic_inc s_atomic_or
        s_atomic_smax s_atomic_smin s_atomic_sub s_atomic_swap s_atomic_umax s_atomic_umin s_atomic_xor
        s_buffer_atomic_add s_buffer_atomic_and s_buffer_atomic_cmpswap s_buffer_atomic_dec s_buffer_atomic_inc
        s_buffer_atomic_or s_buffer_atomic_smax s_buffer_atomic_smin s_buffer_atomic_sub s_buffer_atomic_swap
        s_buffer_atomic_umax s_buffer_atomic_umin s_buffer_atomic_xor s_buffer_store s_dcache_discard s_dcache_inv_vol
        s_dcache_wb s_dcache_wb_vol s_ff0 s_ff1 s_flbit s_memrealtime s_memtime s_orn1_saveexec s_orn2 s_orn2_saveexec
        s_scratch_load s_scratch_store s_set_gpr_idx_idx s_set_gpr_idx_mode s_set_gpr_idx_off s_set_gpr_idx_on
        s_setvskip s_store v_accvgpr_mov v_accvgpr_read v_accvgpr_write v_addc_co v_clrexcp v_cvt_flr v_cvt_pkaccum
        v_cvt_pknorm v_cvt_pkrtz v_cvt_rpi v_div_fixup_legacy v_dot2c v_dot4c v_dot8c v_ffbh v_ffbl v_fma_legacy v_mac
        v_mad_legacy v_mad_mix v_mad_mixhi v_mad_mixlo v_madak v_madmk v_mfma v_mul_legacy v_pk_mov v_subb_co
        v_subbrev_co
    """,
    (_CDNA2, _RDNA3, _RDNA4): "image_atomic image_get image_load image_sample image_store",
    (_CDNA3, _CDNA4, _RDNA4): "ds_pk_add flat_atomic_pk_add v_cvt_sr",
    (_CDNA2, _CDNA3): "ds_gws_barrier ds_gws_init ds_gws_sema_br ds_gws_sema_p ds_gws_sema_release_all ds_gws_sema_v",
    (_CDNA2, _RDNA3): "s_endpgm_ordered_ps_done",
    (_CDNA3, _CDNA4): "buffer_inv global_load_lds s_ttracedata scratch_load_lds v_smfmac",
    (_CDNA4, _RDNA4): "v_maximum3 v_minimum3",
    (_RDNA3, _RDNA4): """
        ds_cmpstore ds_load ds_load_2addr ds_load_2addr_stride64 ds_load_addtid ds_store ds_store_2addr
        ds_store_2addr_stride64 ds_store_addtid ds_storexchg ds_storexchg_2addr ds_storexchg_2addr_stride64
        global_load_addtid global_store_addtid image_bvh64_intersect_ray image_bvh_intersect_ray image_gather4
        image_gather4h image_msaa_load s_and_not0_saveexec s_and_not0_wrexec s_and_not1 s_and_not1_saveexec
        s_and_not1_wrexec s_clause s_cls s_clz s_code_end s_ctz s_delay_alu s_denorm_mode s_movrelsd_2
        s_or_not0_saveexec s_or_not1 s_or_not1_saveexec s_pack_hl s_round_mode s_version s_wait v_add_co_ci v_add_nc
        v_cls v_clz v_ctz v_cvt_floor v_cvt_nearest v_cvt_pk_norm v_cvt_pk_rtz v_dual v_fma_dx9_zero v_fma_mix
        v_fma_mixhi v_fma_mixlo v_interp v_maxmin v_minmax v_movreld v_movrels v_movrelsd v_movrelsd_2 v_mul_dx9_zero
        v_mullit v_permlane16 v_permlane64 v_permlanex16 v_pipeflush v_sub_co_ci v_sub_nc v_subrev_co_ci v_subrev_nc
        v_swaprel v_wmma v_xor3
    """,
    (_CDNA2,): """
        buffer_invl2 buffer_store_lds buffer_wbinvl1 buffer_wbinvl1_vol s_atc_probe s_atc_probe_buffer s_rfe_restore
        v_exp_legacy v_log_legacy v_screen_partition_4se
    """,
    (_CDNA4,): """
        v_ashr_pk v_bitop3 v_cvt_scalef32 v_cvt_scalef32_2xpk16 v_cvt_scalef32_pk v_cvt_scalef32_pk32 v_cvt_scalef32_sr
        v_cvt_scalef32_sr_pk v_cvt_scalef32_sr_pk32 v_mfma_scale v_permlane16_swap v_permlane32_swap v_pk_maximum3
        v_pk_minimum3 v_prng
    """,
    (_RDNA3,): """
        buffer_atomic_csub buffer_gl0_inv buffer_gl1_inv ds_add_gs_reg ds_bvh_stack ds_ordered_count ds_sub_gs_reg
        global_atomic_csub lds_direct_load lds_param_load s_gl1_inv s_set_inst_prefetch_distance s_waitcnt_expcnt
        s_waitcnt_lgkmcnt s_waitcnt_vmcnt s_waitcnt_vscnt v_dot2acc v_fmac_dx9_zero
    """,
    (_RDNA4,): """
        buffer_atomic_cond_sub buffer_atomic_max_num buffer_atomic_min_num buffer_atomic_sub_clamp ds_bpermute_fi
        ds_bvh_stack_push4_pop1 ds_bvh_stack_push8_pop1 ds_bvh_stack_push8_pop2 ds_cond_sub ds_direct_load ds_max_num
        ds_min_num ds_param_load ds_sub_clamp flat_atomic_cond_sub flat_atomic_max_num flat_atomic_min_num
        flat_atomic_sub_clamp global_atomic_cond_sub global_atomic_max_num global_atomic_min_num
        global_atomic_ordered_add global_atomic_sub_clamp global_inv global_load_block global_load_tr global_store_block
        global_wb global_wbinv image_bvh8_intersect_ray image_bvh_dual_intersect_ray s_add_co s_add_co_ci s_add_nc
        s_addk_co s_alloc_vgpr s_barrier_signal s_barrier_signal_isfirst s_barrier_wait s_buffer_prefetch_data s_ceil
        s_cvt s_cvt_hi s_cvt_pk_rtz s_floor s_fmaak s_fmac s_fmamk s_get_barrier_state s_max_num s_maximum s_min_num
        s_minimum s_prefetch_data s_prefetch_data_pc_rel s_prefetch_inst s_prefetch_inst_pc_rel s_rndne s_sleep_var
        s_sub_co s_sub_co_ci s_sub_nc s_trunc scratch_load_block scratch_store_block v_mad_co v_max3_num v_max_num
        v_maximum v_maximumminimum v_maxmin_num v_med3_num v_min3_num v_min_num v_minimum v_minimummaximum v_minmax_num
        v_permlane16_var v_permlanex16_var v_pk_max_num v_pk_maximum v_pk_min_num v_pk_minimum v_s_exp v_s_log v_s_rcp
        v_s_rsq v_s_sqrt v_swmmac
    """,
}
