"""The tables of AMD's and Intel's families, and how a disassembly is matched against them."""

import pytest

from lanewise.isa.targets import arch_of, families_of, instruction_set


@pytest.mark.parametrize(
    ("arch", "opcode", "family"),
    [
        ("gfx942", "v_add_f32_e64", "v_add"),
        ("gfx942", "v_add_co_u32_sdwa", "v_add_co"),
        ("gfx942", "v_cmp_class_f16_e32", "v_cmp"),
        ("gfx942", "v_cmpx_lt_i32_e32", "v_cmpx"),
        ("gfx942", "global_load_dwordx4", "global_load"),
        ("gfx942", "ds_add_rtn_u32", "ds_add"),
        ("gfx942", "v_mfma_f32_4x4x1_16b_f32 cbsz:1", "v_mfma"),
        ("gfx942", "v_fma_mixlo_f16", "v_mad_mixlo"),
        ("gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4", "v_mfma_scale"),
        ("gfx1100", "v_fma_mixlo_f16", "v_fma_mixlo"),
        ("gfx1100", "v_dual_mov_b32", "v_dual"),
        ("gfx1201", "s_wait_loadcnt", "s_wait"),
        ("gfx1201", "buffer_load_d16_hi_format_x", "buffer_load_format"),
        ("pvc", "dpas.8x8 (16) f f hf hf", "dpas"),
        ("pvc", "math.sin", "math"),
        ("dg2", "send.dc1", "send"),
    ],
)
def test_an_opcode_is_of_one_family(arch, opcode, family):
    assert families_of([opcode], arch) == {family}


def test_what_a_chip_lacks_is_in_no_family():
    assert not families_of(["v_wmma_f32_16x16x16_f16", "v_mfma_scale_f32_16x16x128_f8f6f4"], "gfx942")
    assert not families_of(["dpasw.8x8", "OpControlBarrier (16)"], "pvc")


@pytest.mark.parametrize("arch", ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "pvc", "dg2", "bmg", "ptl"])
def test_every_family_can_be_found(arch):
    isa = instruction_set(arch)
    assert len(isa.names) == len(isa.families)
    assert families_of(isa.names, arch) == isa.names


@pytest.mark.parametrize(
    ("target", "document"),
    [
        ("cuda/sm_80-on-sm_90", "PTX ISA 9.4"),
        ("hip/gfx942-on-sim", "AMD's CDNA 3 ISA guide"),
        ("sycl/pvc", "Intel's Xe-HPC ISA"),
        *((target, None) for target in ("host/32", "sycl/cpu", "hip/gfx908", "cuda/sm_990", "cuda")),
    ],
)
def test_a_target_has_its_vendors_document_or_none(target, document):
    isa = instruction_set(arch_of(target))
    assert (isa and isa.document) == document
