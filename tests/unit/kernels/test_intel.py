"""The DPAS atoms, and what a device's extensions allow."""

from collections import Counter
from dataclasses import replace

import pytest

from lanewise.backends.targets import intel as intel_targets
from lanewise.backends.targets import intel_features
from lanewise.kernels import mma
from lanewise.kernels.atoms import ATOMS, DPAS

MATRIX = "cl_intel_subgroup_matrix_multiply_accumulate"
PVC = intel_targets.targets()["pvc"]


def test_the_table_has_every_builtin_once():
    assert Counter(atom.lanes for atom in DPAS) == {16: 52, 8: 40}
    assert len({(atom.instruction, atom.lanes, atom.m, atom.c) for atom in DPAS}) == len(DPAS)
    assert ATOMS["dpas.m2n8k32.s32.u8.s8"].instruction == "intel_sub_group_u8_i8_matrix_mad_k32"


@pytest.mark.parametrize(
    ("name", "operand", "element", "words"),
    [  # read off the extensions' text
        ("dpas.m2n8k32.s32.u8.s8", "a", (0, 1, 14), "lane 3, register 1 part 2"),
        ("dpas.m2n8k32.s32.u8.s8", "b", (0, 14, 5), "lane 5, register 3 part 2"),
        ("dpas.m8n16k32.s32.s8.s8", "a", (0, 3, 31), "lane 15, register 1 part 3"),
        ("dpas.m8n16k16.f32.f16.f16", "d", (0, 6, 9), "lane 9, register 6"),
        ("dpas.m8n16k8.f32.tf32.tf32", "a", (0, 5, 2), "lane 10, register 2"),
    ],
)
def test_where_an_element_lives(name, operand, element, words):
    assert ATOMS[name].element(operand, *element).endswith(words)


@pytest.mark.parametrize(
    ("extensions", "sizes", "features"),
    [
        ({MATRIX}, (8, 16, 32), {"dpas8"}),
        ({MATRIX}, (16, 32), {"dpas16"}),
        ({MATRIX, f"{MATRIX}_tf32"}, (32, 16), {"dpas16", "dpas_tf32"}),
        ({MATRIX, f"{MATRIX}_tf32"}, (8, 16, 32), {"dpas8"}),
        ({MATRIX}, (), set()),
        ({"cl_khr_subgroup_ballot"}, (8, 16, 32), {"ballot", "lane_mask"}),
    ],
)
def test_matrix_support_follows_the_extensions_and_the_least_size(extensions, sizes, features):
    assert intel_features.offered_by(extensions, sizes) == features


def test_what_only_some_sizes_or_drivers_have():
    block_io = {f"cl_intel_subgroups{width}" for width in ("", "_char", "_short", "_long")}
    assert intel_features.offered_by(block_io, (8, 16, 32)) == {"block_io"}
    assert intel_features.offered_by(block_io, (16, 32)) == {"block_io", "block_io32"}
    assert intel_features.offered_by({MATRIX, "cl_intel_subgroup_2d_block_io"}, (16, 32)) == {"dpas16", "block_2d"}
    assert intel_features.offered_by({MATRIX}, (8,), {intel_features.MATRIX_OFFSETS}) == {"dpas8", "matrix_offsets"}


def test_a_gpu_without_the_instruction_skips_and_never_imitates():
    kernel = mma.FromRegisters(ATOMS["dpas.m8n16k16.f32.f16.f16"])
    assert kernel._unmet_by(replace(PVC, features=PVC.features - {"dpas16"})) == "needs feature dpas16"
    source = kernel._source(PVC, "pvc")
    assert not source.imitated
    assert "= intel_sub_group_f16_f16_matrix_mad_k16(" in source.body
