"""The table of PTX's families, and how they are found in a module."""

import pytest

from lanewise.isa.ptx import family_of, instruction_set
from lanewise.isa.ptx_text import families_by_entry
from lanewise.model.architectures import NVIDIA


def names(arch):
    return {family.name for family in instruction_set(arch).families}


@pytest.mark.parametrize(
    ("opcode", "family"),
    [
        ("add.s32", "add"),
        ("mad.lo.cc.u32", "mad.cc"),
        ("addc.cc.u32", "addc"),
        ("match.any.sync.b32", "match.sync"),
        ("ld.global.cs.nc.v4.f32", "ld.global.nc"),
        ("rcp.approx.ftz.f32", "rcp"),
        ("mbarrier.arrive.expect_tx.shared::cta.b64", "mbarrier.arrive"),
        ("cp.async.bulk.wait_group.read", "cp.async.bulk.wait_group"),
        ("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes", "cp.async.bulk"),
        ("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.tile.bulk_group", "cp.reduce.async.bulk.tensor"),
        ("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32", "mma.sp"),
        ("mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0", "mma.block_scale"),
        ("mma.sync.aligned.kind::f8f6f4.m16n8k32.row.col.f32.e2m1.e2m1.f32", "mma.kind::f8f6f4"),
        ("tcgen05.wait::ld.sync.aligned", "tcgen05.wait"),
        ("cp.sideways", None),
    ],
)
def test_an_opcode_is_of_one_family(opcode, family):
    assert family_of(opcode) == family


def test_no_family_hides_another():
    every = set().union(*map(names, NVIDIA))
    assert {name: family_of(name) for name in every} == {name: name for name in every}


def test_each_architecture_has_its_own_families():
    assert {"wgmma.mma_async", "mma.sp"} <= names("sm_90") - {"tcgen05.mma"} == names("sm_90a")
    assert {"tcgen05.mma", "tcgen05.mma.block_scale"} <= names("sm_100") - names("sm_120")
    assert "mma.block_scale" in names("sm_120") - names("sm_100")
    assert not {"wgmma.mma_async", "shfl", "vote"} & names("sm_100")
    assert {family.section for family in instruction_set("sm_90").families if family.apart} == {"texture", "surface"}


MODULE = """
.version 8.0
.file 1 "a;{.entry fake() { trap; }"
.extern .func (.param .b32 r) vprintf (.param .b64 p);
.func (.param .b32 r) leaf(.param .b32 x);
.func (.param .b32 r) leaf(.param .b32 x) { popc.b32 %r1, %r2; call.uni (r), leaf, (x); ret; }
.func unused() { brev.b32 %r1, %r2; ret; }
.func pointed() .noreturn { clz.b32 %r1, %r2; exit; }
.global .align 8 .u64 table[1] = {pointed};
.visible .entry direct(.param .u64 p) .maxntid 32, 1, 1 .pragma "nounroll";
{
    .reg .b16 min, max;  // sin.approx.f32 %f1, %f1;
    /* cos.approx.f32 %f1, %f1; } */
    .loc 1 7 3
    mov.b32 {min, max}, %r1;
sub: @!%p1 bra sub;
    { .reg .pred p; elect.sync _|p, -1; @p st.shared::cta.u32 [a], 1; }
    call.uni (r),
    leaf, (x);
}
.entry indirect() { ld.global.u64 %rd1, [table]; call %rd1, (), prototype; }
.entry empty() {}
"""


def test_a_kernel_has_its_own_instructions_and_those_of_what_it_calls():
    assert families_by_entry(MODULE) == {
        "direct": {"mov", "bra", "elect.sync", "st", "call", "popc", "ret"},
        "indirect": {"ld", "call", "clz", "exit"},
        "empty": set(),
    }


def test_text_that_is_cut_short_gives_what_it_has():
    assert families_by_entry(".entry k() { add.s32 a, b, c; /* sub") == {"k": {"add"}}
    assert families_by_entry("") == {}
