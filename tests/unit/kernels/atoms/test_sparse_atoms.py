"""The sparse atoms, their metadata, and the sparse bit model."""

import json

import numpy as np
import pytest

from lanewise.commands import main
from lanewise.kernels.atoms import ATOMS, MMA_SP, WGMMA_SP
from lanewise.kernels.inputs.sparsity import draw_metadata, patterns, stored_columns
from lanewise.kernels.judge import judge
from lanewise.model.errors import Failure, Kind
from lanewise.oracles import NoModel, mma_bits
from lanewise.oracles.formats import scalar_called

F16 = ATOMS["mma.sp.m16n8k32.f32.f16.f16"]


def test_the_tables_have_every_sparse_form_once():
    # f16 with two sums, bf16 and tf32 in two shapes; fp8; integers of two widths in two shapes. Each ordered or not.
    assert len({atom.instruction for atom in MMA_SP}) == len(MMA_SP) == 2 * (4 * 2 + 4 + 2 * 2 * 8)
    assert len({atom.name for atom in WGMMA_SP}) == 2 * (12 * 32 + 8 * 18)


@pytest.mark.parametrize(
    ("name", "selectors", "valid"),
    [
        ("mma.sp.m16n8k16.f32.bf16.bf16", 4, 12),
        ("mma.sp.m16n8k32.f16.f16.f16.ordered", 2, 6),
        ("mma.sp.m16n8k8.f32.tf32.tf32", 4, 2),
        ("mma.sp.m16n8k32.s32.u8.s8", 2, 12),
        ("mma.sp.m16n8k64.f32.e4m3.e5m2", 1, 12),
        ("mma.sp.m16n8k64.s32.s4.s4", 2, 12),
        ("mma.sp.m16n8k128.s32.s4.s4", 1, 12),
        ("wgmma.sp.m64n8k16.f32.tf32.tf32.rs", 2, 2),
        ("wgmma.sp.m64n8k64.s32.s8.s8.ss", 1, 12),
    ],
)
def test_every_chunk_gets_every_pattern(name, selectors, valid):
    atom = ATOMS[name]
    assert (len(atom.selectors), len(set(patterns(atom.sparsity)))) == (selectors, valid)
    drawn = draw_metadata(np.random.default_rng(0), atom.sparsity, (valid, *atom.metadata.shape))
    assert (sorted(patterns(atom.sparsity)) == np.sort(drawn, axis=0).T).all()
    assert len(np.unique(drawn[0])) == valid


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        (F16.name, [0, 1, 6, 7]),
        ("mma.sp.m16n8k8.f32.tf32.tf32", [0, 3]),
        ("mma.sp.m16n8k64.s32.s4.s4", [0, 1, 2, 3, 12, 13, 14, 15]),
    ],
)
def test_what_metadata_means(name, columns):
    assert stored_columns(ATOMS[name].sparsity, np.uint8([0b0100, 0b1110])).tolist() == columns


@pytest.mark.parametrize(("dtype", "instruction"), [("float16", "mma"), ("float8_e4m3fn", "mma"), ("float32", "wgmma")])
def test_rows_with_one_pattern_give_the_dense_product_of_what_is_kept(dtype, instruction):
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape).astype(scalar_called(dtype)) for shape in ((3, 5, 192), (192, 7)))
    a[..., ::2], c = 0, rng.standard_normal((5, 7), np.float32)
    dense = mma_bits(a[..., 1::2], b[1::2], c, instruction=instruction)
    assert mma_bits(a, b, c, instruction=f"{instruction}.sp").tobytes() == dense.tobytes()


def test_a_zero_that_is_not_stored_meets_nothing():
    a, b, c = np.float16([[2, 0, 0, 0]]), np.float16([[3], [1], [np.inf], [1]]), np.float32([[1]])
    assert mma_bits(a, b, c, instruction="mma.sp") == 7
    assert np.isnan(mma_bits(a, b, c, instruction="mma.sp", kept=[1, 0, 1, 0]))


@pytest.mark.parametrize(
    ("row", "options", "error", "words"),
    [
        ([1, 1, 1, 0], {}, ValueError, "at most 2 nonzero elements in each 4"),
        ([1, 0, 0, 0, 1, 0], {}, ValueError, "K = 6"),
        ([1, 0, 0, 0], {"kept": [0, 1, 1, 0]}, ValueError, "including every nonzero element"),
        ([1, 0, 0, 0], {"kept": [1, 0, 0, 0]}, ValueError, "must mark 2"),
        ([1, 0, 0, 0], {"kept": [1, 1]}, ValueError, "kept has the shape"),
        ([1, 0, 0, 0], {"kept": [1, 1, 0, 0], "instruction": "mma"}, ValueError, "is dense"),
        ([1, 0, 0, 0], {"arch": "sm_80"}, NoModel, "mma.sp on sm_90"),
    ],
)
def test_the_model_refuses(row, options, error, words):
    a = np.float16([row])
    with pytest.raises(error, match=words):
        mma_bits(a, a.T, np.float32([[0]]), **{"instruction": "mma.sp"} | options)


def test_multiplying_the_missing_zeros_is_drift_and_a_wrong_sum_a_mismatch():
    kept = np.resize([True, True, False, False], (1, 1, 16, 32))
    a, b, c = kept.astype(np.float16), np.ones((1, 1, 32, 8), np.float16), np.zeros((1, 1, 16, 8), np.float32)
    b[..., 2, 0] = np.inf
    judge(F16, "sm_90", "non_finite", (a, b, c), c + 16, kept)
    for column, kind in ((0, Kind.DRIFT), (1, Kind.MISMATCH)):
        d = c + 16
        d[..., column] = np.nan
        with pytest.raises(Failure) as caught:
            judge(F16, "sm_90", "non_finite", (a, b, c), d, kept)
        assert caught.value.kind is kind


def test_the_command_shows_the_metadata(capsys):
    assert main(["atoms", F16.name, "--json"]) == 0
    # Lane 7 has the last four chunks of rows 1 and 9, under selector 1.
    assert json.loads(capsys.readouterr().out)["layouts"]["metadata"][7] == [140, 141, 142, 143, 204, 205, 206, 207]
    assert main(["atoms", F16.name]) == 0
    assert "metadata under selector 1" in capsys.readouterr().out
