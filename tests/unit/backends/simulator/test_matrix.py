"""The simulator's MFMA and WMMA, against AMD's own layouts and examples worked from the ISA guides."""

import json

import ml_dtypes
import numpy as np
import pytest

from lanewise.backends.simulator import matrix
from lanewise.backends.simulator.matrix import find

TABLES = {"gfx90a": "cdna2", "gfx942": "cdna3", "gfx1100": "rdna3", "gfx1201": "rdna4"}
THEIR_TYPES = {
    **{"fp16": np.float16, "bf16": ml_dtypes.bfloat16, "fp32": np.float32, "xf32": np.float32, "fp64": np.float64},
    **{"int32": np.int32, "int8": np.int8, "iu8": np.uint8, "iu4": np.uint8},
    **{"fp8": ml_dtypes.float8_e4m3fn, "bf8": ml_dtypes.float8_e5m2},
    **{"amd_fp8": ml_dtypes.float8_e4m3fnuz, "amd_bf8": ml_dtypes.float8_e5m2fnuz},
}
LANE = np.arange(64)


@pytest.fixture
def no_model(monkeypatch):
    """As on a chip whose rounding nobody has published."""
    monkeypatch.setattr(matrix.models, "predict", lambda *arguments: None)


def registers(values, dtype):
    """From each lane's values, in order."""
    return np.ascontiguousarray(values, dtype).view(np.uint32).T


def filled(value, dtype, count, lanes=64):
    return registers(np.full((lanes, count), value), dtype)


def values(d, dtype):
    return np.ascontiguousarray(d.T).view(dtype)


def run(arch, opcode, a, b, c, scales=(), bias=0, old_d=None, **modifiers):
    return find(arch, opcode, modifiers).run(a, b, c, c if old_d is None else old_d, scales, bias)


def dealt(table, matrices, type):
    """As the calculator's table deals them."""
    held = matrices.astype(THEIR_TYPES[type]).ravel()[np.array(table["lanes"])]
    codes = held.view(f"u{held.itemsize}").tolist()
    size = -(-(max(table["slot_bit"]) + table["elem_bits"]) // 32) * 4
    lanes = [sum(code << bit for code, bit in zip(lane, table["slot_bit"], strict=True)) for lane in codes]
    return np.array([np.frombuffer(lane.to_bytes(size, "little"), np.uint32) for lane in lanes]).T


@pytest.mark.parametrize("arch", TABLES)
def test_every_instruction_multiplies_in_amds_layouts(reference, arch):
    theirs, rng = json.loads((reference / "amd-layouts" / f"{TABLES[arch]}.json").read_text()), np.random.default_rng(1)
    for row in theirs["instructions"]:
        if row["wave"] == 64 and "wmma" in row["name"]:
            continue
        # Terms of one sign, since RDNA3 adds no others exactly.
        a, b, c = (rng.integers(0, 4, (row["blocks"], row[x], row[y])) for x, y in ("mk", "kn", "mn"))
        *operands, d = (
            dealt(theirs["tables"][row[name]], x, row[f"{name}_type"])
            for name, x in zip("abdd", (a, b, c, a @ b + c), strict=True)
        )
        for bias in (0, 1, -1):
            assert np.array_equal(run(arch, row["name"], *operands, bias=bias), d), (row["name"], bias)


@pytest.mark.parametrize(
    ("arch", "opcode", "modifiers"),
    [
        ("gfx942", "v_add_f32", {}),
        ("gfx942", "v_mfma_f32_16x16x16f16", {}),
        ("gfx950", "v_mfma_f32_16x16x8_xf32", {}),
        ("gfx942", "v_mfma_scale_f32_16x16x16_f16", {}),
        ("gfx942", "v_mfma_f32_16x16x16_f16", {"clamp": 1}),
        ("gfx942", "v_mfma_f32_16x16x16_f16", {"cbsz": 1}),
        ("gfx942", "v_mfma_f32_16x16x16_f16", {"blgp": 1}),
        ("gfx942", "v_mfma_f32_4x4x1_16b_f32", {"cbsz": 2}),
        ("gfx942", "v_mfma_f32_4x4x1_16b_f32", {"abid": 1}),
        ("gfx942", "v_mfma_f32_32x32x1_2b_f32", {"cbsz": 1, "abid": 2}),
        ("gfx90a", "v_mfma_f64_16x16x4f64", {"blgp": 1}),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4", {"cbsz": 5}),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4", {"abid": 1}),
        ("gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4", {"neg_lo": (0, 0, 1)}),
        ("gfx1100", "v_wmma_f32_16x16x16_f16", {"op_sel": (0, 0, 1)}),
        ("gfx1100", "v_wmma_f16_16x16x16_f16", {"op_sel": (1, 0, 0)}),
        ("gfx1100", "v_wmma_f16_16x16x16_f16", {"clamp": 1}),
        ("gfx1100", "v_wmma_i32_16x16x16_iu8", {"neg_lo": (0, 0, 1)}),
        ("gfx1100", "v_wmma_i32_16x16x16_iu8", {"neg_hi": (1, 0, 0)}),
        ("gfx1201", "v_wmma_f16_16x16x16_f16", {"op_sel": (0, 0, 1)}),
        ("gfx1201", "v_wmma_f32_16x16x16_fp8_fp8", {"neg_lo": (1, 0, 0)}),
    ],
)
def test_what_is_not_implemented_is_not_found(arch, opcode, modifiers):
    assert find(arch, opcode, modifiers) is None


@pytest.mark.parametrize(
    ("signs", "product"), [((0, 0, 0), 15 * 14), ((1, 0, 0), -14), ((0, 1, 0), -30), ((1, 1, 0), 2)]
)
def test_neg_lo_says_which_integers_are_signed(signs, product):
    a, b, c = filled(0xFF, np.uint8, 8, 32), filled(0xEE, np.uint8, 8, 32), filled(5, np.int32, 8, 32)
    d = run("gfx1100", "v_wmma_i32_16x16x16_iu4", a, b, c, neg_lo=signs)
    assert (values(d, np.int32) == 16 * product + 5).all()


@pytest.mark.parametrize(("clamp", "expected"), [(0, -(2**31) + 14), (1, 2**31 - 1)])
def test_integers_wrap_or_clamp(clamp, expected):
    ones = filled(1, np.uint8, 8, 32)
    d = run("gfx1201", "v_wmma_i32_16x16x16_iu8", ones, ones, filled(2**31 - 2, np.int32, 8, 32), clamp=clamp)
    assert (values(d, np.int32) == expected).all()


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        ((1, 0, 0), (0, 0, 0), 8 * (-3 + 10) - 100),
        ((0, 0, 0), (0, 1, 0), 8 * (3 - 10) - 100),
        ((1, 1, 0), (1, 0, 0), 8 * (3 - 10) - 100),
        ((0, 0, 1), (0, 0, 0), 8 * 13 + 100),
        ((0, 0, 0), (0, 0, 1), 8 * 13 + 100),
        ((0, 0, 1), (0, 0, 1), 8 * 13 - 100),
    ],
)
def test_wmma_negates_each_half_of_a_and_b_and_all_of_c(low, high, expected):
    a, b = (registers(np.tile(pair, (32, 4)), np.float16) for pair in ((1, 2), (3, 5)))
    d = run("gfx1201", "v_wmma_f32_16x16x16_f16", a, b, filled(-100, np.float32, 8, 32), neg_lo=low, neg_hi=high)
    assert (values(d, np.float32) == expected).all()


@pytest.mark.parametrize(("high", "expected"), [(0, [16 + 1, 8]), (1, [7, 16 + 2])])
def test_rdna3_reads_and_writes_one_half_of_each_register(high, expected):
    ones = filled(1, np.float16, 16, 32)
    c, old_d = (registers(np.tile(pair, (32, 8)), np.float16) for pair in ((1, 2), (7, 8)))
    d = run("gfx1100", "v_wmma_f16_16x16x16_f16", ones, ones, c, old_d=old_d, op_sel=(0, 0, high))
    assert (values(d, np.float16).reshape(-1, 2) == expected).all()


def test_the_halves_of_an_rdna3_wave_must_agree():
    a, b = filled(1, np.float16, 16, 32), filled(1, np.float16, 16, 32)
    b[7, 21] = 0
    with pytest.raises(ValueError, match="the same B in lanes 5 and 21"):
        run("gfx1100", "v_wmma_f32_16x16x16_f16", a, b, filled(0, np.float32, 8, 32))


def test_a_wave_of_another_size_is_refused():
    a = filled(1, np.float16, 16)
    with pytest.raises(ValueError, match=r"\(8, 32\) for A, not \(8, 64\)"):
        run("gfx1100", "v_wmma_f32_16x16x16_f16", a, a, filled(0, np.float32, 4))


def test_abid_names_the_block_of_a_that_all_blocks_use():
    a, b = registers(LANE[:, None], np.float32), filled(1, np.float32, 1)
    d = run("gfx942", "v_mfma_f32_4x4x1_16b_f32", a, b, filled(0, np.float32, 4), cbsz=4, abid=13)
    assert (values(d, np.float32) == [52, 53, 54, 55]).all()


@pytest.mark.parametrize(
    ("blgp", "quarters"), list(enumerate(["0123", "0101", "2323", "1230", "0000", "1111", "2222", "3333"]))
)
def test_blgp_moves_b_between_quarters_of_the_wave(blgp, quarters):
    a, b = filled(1, np.float32, 1), registers(LANE[:, None], np.float32)
    d = run("gfx942", "v_mfma_f32_4x4x1_16b_f32", a, b, filled(0, np.float32, 4), blgp=blgp)
    assert values(d, np.float32)[:, 0].tolist() == [16 * int(quarter) + n for quarter in quarters for n in range(16)]


@pytest.mark.parametrize(("neg", "expected"), [((1, 0, 0), -23), ((0, 1, 0), -23), ((1, 1, 1), 23)])
def test_f64_negates_its_operands(neg, expected):
    a, b, c = (filled(value, np.float64, 1) for value in (2, 3, 1))
    assert (values(run("gfx942", "v_mfma_f64_4x4x4_4b_f64", a, b, c, neg=neg), np.float64) == expected).all()


@pytest.mark.parametrize("bias", [0, 1])
def test_f32_rounds_after_each_product(bias):
    """Each 1 is half a unit of C, and is lost to the tie. Their sum would not be."""
    ones = filled(1, np.float32, 1)
    d = run("gfx90a", "v_mfma_f32_16x16x4f32", ones, ones, filled(2**24, np.float32, 4), bias=bias)
    assert (values(d, np.float32) == 2**24).all()


def test_cdna2_flushes_subnormal_halves():
    a, b = filled(2.0**-20, np.float16, 4), filled(1024, np.float16, 4)
    assert not run("gfx90a", "v_mfma_f32_16x16x16f16", a, b, filled(0, np.float32, 4)).any()


def test_xf32_ignores_the_low_bits(no_model):
    a, b = filled(1 + 2.0**-10 + 2.0**-11, np.float32, 2), filled(1, np.float32, 2)
    d = run("gfx942", "v_mfma_f32_16x16x8_xf32", a, b, filled(0, np.float32, 4))
    assert (values(d, np.float32) == 8 + 2.0**-7).all()


@pytest.mark.parametrize(
    ("c", "down", "best", "up"),
    [
        (1, 17, 17, 17),
        (2**30, 2**30 - 64, 2**30, 2**30 + 128),
        # The sum is representable, but the partial sums are not.
        (2**24, 2**24 + 14, 2**24 + 16, 2**24 + 18),
        (np.inf, np.inf, np.inf, np.inf),
    ],
)
def test_bias_moves_only_sums_that_some_order_would_round(no_model, c, down, best, up):
    ones, c = filled(1, np.float16, 4), filled(c, np.float32, 4)
    results = [run("gfx942", "v_mfma_f32_16x16x16_f16", ones, ones, c, bias=bias) for bias in (-1, 0, 1)]
    assert [np.unique(values(d, np.float32)).item() for d in results] == [down, best, up]


def test_bias_changes_which_nan_comes_out(no_model):
    a, b, c = (filled(value, ml_dtypes.bfloat16, 8, 32) for value in (np.inf, 0, 0))
    results = [run("gfx1201", "v_wmma_bf16_16x16x16_bf16", a, b, c, bias=bias) for bias in (-1, 0, 1)]
    assert np.isnan([values(d, ml_dtypes.bfloat16) for d in results]).all()
    assert len({d.tobytes() for d in results}) == 3


def test_a_model_decides_where_it_is_known(monkeypatch):
    known = np.broadcast_to(np.arange(16) < 8, (1, 16, 16))
    monkeypatch.setattr(matrix.models, "predict", lambda *_: (np.full((1, 16, 16), 2**23, np.float32), known))
    ones = filled(1, np.float16, 4)
    d = run("gfx942", "v_mfma_f32_16x16x16_f16", ones, ones, filled(0, np.float32, 4), bias=1)
    assert (values(d, np.float32).reshape(4, 16, 4) - 2**23 == ~known[0, 0, :, None]).all()


def codes(per_lane, bits):
    """Registers from each lane's 32 codes of that many bits."""
    numbers = (sum(int(code) << bits * n for n, code in enumerate(lane)) for lane in per_lane)
    return np.array([np.frombuffer(number.to_bytes(4 * bits, "little"), np.uint32) for number in numbers]).T


# By CBSZ or BLGP: the bits, the code of 1, and the code and value of the most negative number (table 30).
FORMATS = [(8, 0x38, 0xFE, -448), (8, 0x3C, 0xFB, -57344), (6, 0x08, 0x3F, -7.5), (6, 0x0C, 0x3F, -28), (4, 2, 0xF, -6)]


@pytest.mark.parametrize("cbsz", range(5))
@pytest.mark.parametrize("blgp", range(5))
def test_f8f6f4_pairs_the_same_k_in_any_two_formats(cbsz, blgp):
    """A[2, 85] times B[85, 7]. In fp6 that element lies across two registers."""
    (bits_a, _, code, value), (bits_b, one, _, _) = FORMATS[cbsz], FORMATS[blgp]
    a, b = np.zeros((2, 64, 32), int)
    a[2 + (16 if bits_a == 8 else 32), 21], b[7 + (16 if bits_b == 8 else 32), 21] = code, one
    opcode, c = "v_mfma_f32_16x16x128_f8f6f4", filled(0, np.float32, 4)
    d = values(run("gfx950", opcode, codes(a, bits_a), codes(b, bits_b), c, cbsz=cbsz, blgp=blgp), np.float32)
    assert (d[7, 2], np.count_nonzero(d)) == (value, 1)


def test_each_lane_scales_32_elements_of_a_line():
    ones, (of_a, of_b) = codes(np.full((64, 32), 2), 4), np.full((2, 64, 4), 200, np.uint8)
    of_a[:, 1], of_b[:, 2] = 127, 127
    of_a[32 + 1, 1], of_b[5, 2], of_b[32 + 6, 2] = 130, 126, 0xFF  # row 1's second block, and two columns' blocks
    scales = registers(of_a, np.uint8), registers(of_b, np.uint8)
    modifiers = {"op_sel": (1, 0, 0), "op_sel_hi": (0, 1, 0), "cbsz": 4, "blgp": 4}
    d = run("gfx950", "v_mfma_scale_f32_32x32x64_f8f6f4", ones, ones, filled(1, np.float32, 16), scales, **modifiers)
    expected = 1 + 32 * np.array([[1 + 1, 0.5 + 1, np.nan], [1 + 8, 0.5 + 8, np.nan]])
    np.testing.assert_array_equal(values(d, np.float32)[4:7, :2].T, expected)


@pytest.mark.parametrize(("arch", "value"), [("gfx942", 0.5), ("gfx950", 1)])
def test_fp8_has_another_bias_on_cdna4(arch, value):
    a = filled(0x38, np.uint8, 8)
    d = run(arch, "v_mfma_f32_16x16x32_fp8_fp8", a, a, filled(0, np.float32, 4))
    assert (values(d, np.float32) == 32 * value**2).all()
