"""The oracles of conversions and approximate functions, against tables of all values and worked examples."""

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2

from lanewise.oracles.approximations import estimate, of_angle, of_fast_division, of_logarithm, relative, ulps
from lanewise.oracles.conversions import TENSOR_FLOAT, converted, packed
from lanewise.oracles.floats import chosen

NAN, INF = np.nan, np.inf
LEAST_NORMAL = 2.0**-126


def by_search(x, dtype, mode):
    """From a list of all the finite values, in which an even place has an even last bit."""
    size = np.dtype(dtype).itemsize
    with np.errstate(invalid="ignore"):
        table = np.arange(1 << 8 * size - 1, dtype=f"u{size}").view(dtype).astype(np.float64)
    table = table[np.isfinite(table)]
    x = np.clip(x, -table[-1], table[-1])
    below, above = np.searchsorted(table, abs(x), "right") - 1, np.searchsorted(table, abs(x))
    excess = 2 * abs(x) - table[below] - table[above]
    away = {"rz": False, "rm": x < 0, "rp": x > 0, "rn": (excess > 0) | ((excess == 0) & (below % 2 == 1))}[mode]
    return np.copysign(table[np.where(away, above, below)], x)


@pytest.mark.parametrize(
    ("dtype", "mode"),
    [
        *((dtype, mode) for dtype in (np.float16, bfloat16) for mode in ("rn", "rz", "rm", "rp")),
        *((dtype, "rn") for dtype in (float8_e4m3fn, float8_e5m2)),
    ],
)
def test_narrowing_picks_the_right_neighbour(dtype, mode):
    ties = np.arange(0, 1 << 32, 1 << 15, dtype=np.uint32)
    x = np.concatenate([ties, ties + 1, ties - 1, ties[::7] + (1 << 12)]).view(np.float32)
    x = x[~np.isnan(x)]
    expected = by_search(x.astype(np.float64), dtype, mode).astype(dtype)
    for result in converted(x, dtype, [mode, "satfinite"]):
        assert result.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("x", "target", "form", "allowed"),
    [
        (np.float32(65520), np.float16, "rn", [INF]),
        (np.float32(65520), np.float16, "rz", [65504]),
        (np.float64(1 + 2**-11 + 2**-40), np.float16, "rn", [1 + 2**-10]),
        (np.float32(1e-45), np.float16, "rp", [2**-24]),
        (np.float32(1e-45), np.float16, "rp.ftz", [0.0]),
        (np.float16(6e-8), np.float32, "ftz", [2**-24]),
        (np.float64(LEAST_NORMAL * (1 - 2**-30)), np.float32, "rn.ftz", [LEAST_NORMAL, 0.0]),
        (np.float64(-LEAST_NORMAL / 2), np.float32, "rn.ftz", [-0.0]),
        (np.float32(NAN), np.float16, "rn.sat", [0.0]),
        (np.float32(3), np.float16, "rn.sat", [1]),
        (np.float32(-1), np.float16, "rn.relu", [0.0]),
        (np.float32(-0.0), np.float16, "rn.relu", [0.0, -0.0]),
        (np.float32(NAN), float8_e4m3fn, "rn.satfinite.relu", [NAN]),
        (np.float32(-2.5), np.float32, "rni", [-2]),
        (np.float32(-0.5), np.float32, "rpi", [-0.0]),
        (np.uint64(2**64 - 1), np.float64, "rz", [2**64 - 2048]),
        (np.int32(2049), np.float16, "rp", [2050]),
        (np.float32(2**31), np.int32, "rzi", [2**31 - 1]),
        (np.float32(-0.25), np.uint8, "rmi", [0]),
        (np.float32(NAN), np.int32, "rni", [0]),
        (np.float16(NAN), np.uint64, "rni", [2**63]),
        (np.float64(NAN), np.int8, "rni", [-128]),
        (np.int16(-1), np.uint64, "", [2**64 - 1]),
        (np.int16(-1), np.uint64, "sat", [0]),
        (np.uint64(2**63), np.int64, "sat", [2**63 - 1]),
    ],
)
def test_examples(x, target, form, allowed):
    results = converted(np.array([x]), target, form.split("."))
    assert {each.tobytes() for each in results} == {np.array([each], target).tobytes() for each in allowed}


def test_a_tie_of_tf32_goes_away_from_zero_or_to_even():
    x = np.float32([1 + 2**-11, -1 - 2**-11, 1 + 2**-11 - 2**-23])
    assert converted(x, np.float32, ["rna"], TENSOR_FLOAT)[0].tolist() == [1 + 2**-10, -1 - 2**-10, 1]
    assert converted(x, np.float32, ["rn"], TENSOR_FLOAT)[0].tolist() == [1, -1, 1]


def test_packing_saturates_and_shifts_the_rest_up():
    high, low, rest = np.int32([[-9], [100], [0x12345678]])
    assert packed(high, low, rest, 4, signed=True).tolist() == [0x34567887]
    assert packed(high, low, rest, 16, signed=False).tolist() == [100]


def test_only_an_allowed_result_is_expected():
    actual = np.uint16([0x7E01, 0x7C00, 0x8000, 0x8000, 0x7E00]).view(np.float16)
    expected = chosen(actual, np.float16([NAN, NAN, 0, 0, 1]), np.float16([NAN, NAN, -0.0, 0, 1]))
    assert (expected.view(np.uint16) == actual.view(np.uint16)).tolist() == [True, False, True, False, False]


@pytest.mark.parametrize(
    ("function", "error", "flush", "operands", "value", "bound"),
    [
        ("rcp", ulps(1), False, [3], float(np.float32(1 / 3)), 2**-25),
        ("rcp", ulps(1), False, [2.0**-140], INF, None),
        ("rcp", ulps(1), True, [2.0**127], 0, 0),
        ("ex2", ulps(2), False, [-140], 2.0**-140, 2.0**-148),
        ("ex2", relative(-10), False, [-1070], 2.0**-1070, 2.0**-149),
        ("sqrt", relative(-23), False, [4], 2, 2**-22),
        ("lg2", of_logarithm, False, [1], 0, 2**-22),
        ("lg2", of_logarithm, False, [16], 4, 2**-20),
        ("sin", of_angle(-20.5), False, [100], np.sin(100), 2**-14.7),
        ("div", of_fast_division, False, [8, 2.0**127], 0, 0),
    ],
)
def test_estimates(function, error, flush, operands, value, bound):
    true = estimate(function, error, flush, *np.float32(operands)[:, None])
    assert (true.value[0], true.judged[0]) == (value, True)
    assert bound in (None, true.bound[0])


def test_nothing_is_judged_where_nothing_is_promised():
    assert estimate("sin", of_angle(-20.5), False, np.float32([400, INF, -0.0])).judged.tolist() == [False, True, True]
    assert estimate("sqrt", relative(-23), False, np.float32([-1e-40, -1])).judged.tolist() == [False, True]
    assert estimate("ex2", ulps(2), True, np.float32([-126, -125])).judged.tolist() == [False, True]
