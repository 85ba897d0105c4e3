"""The matrix oracles against hardware's own results, and against arithmetic done in fractions."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise import assert_exact, assert_within
from lanewise.oracles import NoModel, mma_bits, mma_bound
from lanewise.oracles.fma import _exactly, fma
from lanewise.oracles.matrices import exact_product

CHIPS = {"V100": "sm_70", "A100": "sm_80", "Ada": "sm_89", "H100": "sm_90", "B200": "sm_100"}
DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "tf32": np.float32,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
}


@pytest.mark.parametrize("chip", CHIPS)
def test_every_captured_row_is_reproduced(reference, chip):
    captures = np.load(reference / "tensor-core-captures" / f"{chip}.npz")
    results = [key.split(".") for key in captures if ".d_" in key]
    assert results
    for name, result in results:
        a, b = (captures[f"{name}.{operand}"].astype(DTYPES[name]) for operand in "ab")
        dtype = np.float16 if result == "d_f16" else np.float32
        c, d = (captures[f"{name}.{key}"].astype(dtype).reshape(-1, 1, 1) for key in ("c", result))
        by_wgmma = chip == "H100" and name[0] == "e" and result == "d_f32"
        predicted = mma_bits(
            a[:, None, :], b[:, :, None], 0 * c if by_wgmma else c, CHIPS[chip], "wgmma" if by_wgmma else "mma"
        )
        assert_exact(d, predicted)


def dot(a, b, c, inputs=np.float16, accumulator=np.float32, **keywords):
    with np.errstate(over="ignore"):
        operands = np.array([a]).astype(inputs), np.array([b]).T.astype(inputs), np.array([[c]], accumulator)
    result = mma_bits(*operands, **keywords)
    return int(result.view(f"u{result.itemsize}")[0, 0])


@pytest.mark.parametrize(
    ("a", "b", "c", "keywords", "expected"),
    [
        ([1.5], [2.0**-23], 1, {}, 0x3F800001),  # toward zero, where nearest would give ...02
        ([2.0**-12] * 4, [2.0**-13] * 4, 1, {}, 0x3F800001),  # 25 bits below the largest term survive on Hopper
        ([2.0**-12] * 4, [2.0**-13] * 4, 1, {"arch": "sm_80"}, 0x3F800000),  # but not on Ampere
        ([1 + 2.0**-11], [1], 0, {"inputs": np.float32}, 0x3F800000),  # tf32 is truncated
        ([-0.0], [1], -0.0, {}, 0),
        ([np.inf], [0], 0, {}, 0x7FFFFFFF),
        ([np.inf, 1], [1, -np.inf], 0, {"accumulator": np.float16}, 0x7FFF),
        ([2.0**64], [2.0**64], 0, {"inputs": ml_dtypes.bfloat16}, 0x7F800000),
        ([2.0**-12, 2.0**-23], [2.0**-13, 2.0**-23], 0, {"accumulator": np.float16}, 1),  # just above the floor
        ([2.0**-12, 2.0**-24], [2.0**-13, 2.0**-23], 0, {"accumulator": np.float16}, 0),
        ([100, 100], [100, 100], 2**31 - 1, {"inputs": np.int8, "accumulator": np.int32}, 0x80004E1F),
    ],
)
def test_the_rules(a, b, c, keywords, expected):
    assert dot(a, b, c, **keywords) == expected


def test_batches_broadcast_and_a_long_k_chains(rng):
    a, b = rng.standard_normal((3, 200, 40)).astype(np.float16), rng.standard_normal((40, 100)).astype(np.float16)
    c = rng.standard_normal((200, 100), np.float32)
    chained = mma_bits(a[2, :, 32:], b[32:], mma_bits(a[2, :, :32], b[:32], c))
    assert_exact(mma_bits(a, b, c)[2], chained)
    assert_within(chained, *mma_bound(a[2], b, c)[:2])


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"arch": "sm_120"}, "no validated model of 'mma' on 'sm_120'"),
        ({"arch": "sm_80", "instruction": "wgmma"}, "'wgmma' on 'sm_80'"),
        ({"arch": "sm_75", "inputs": ml_dtypes.bfloat16}, "bfloat16 x bfloat16"),
        ({"arch": "sm_80", "inputs": ml_dtypes.float8_e5m2}, "float8_e5m2"),
        ({"inputs": ml_dtypes.bfloat16, "accumulator": np.float16}, r"\+ float16"),
        ({"inputs": np.float64}, "float64 x float64"),
    ],
)
def test_no_model_is_an_error(keywords, words):
    with pytest.raises(NoModel, match=words):
        dot([1], [1], 0, **keywords)


def test_shapes_that_do_not_fit_are_named():
    with pytest.raises(ValueError, match=r"not \(4, 8\), \(4, 8\) and \(4, 8\)"):
        mma_bits(*[np.zeros((4, 8), np.float16)] * 3)


@pytest.mark.parametrize("name", DTYPES)
def test_the_default_bound_admits_the_default_model(rng, name):
    a, b = rng.standard_normal((2, 64, 64)).astype(DTYPES[name])
    c = rng.standard_normal((64, 64), np.float32)
    assert_within(mma_bits(a, b, c, instruction="wgmma"), *mma_bound(a, b, c)[:2])


def test_byte_order_does_not_matter(rng):
    a = rng.standard_normal((8, 8), np.float32)
    assert_exact(mma_bits(a.astype(">f4"), a, a.astype(">f4")), mma_bits(a, a, a))


def test_a_bound_allows_flushing_only_when_asked():
    a, b, c = np.float16([[2.0**-20, 1]]), np.float16([[1024], [1]]), np.float32([[0]])
    flushed = np.float32([[1]])
    assert_within(flushed, *mma_bound(a, b, c, flushes=True)[:2])
    with pytest.raises(AssertionError, match="outside their bound"):
        assert_within(flushed, *mma_bound(a, b, c)[:2])


def test_integer_products():
    a, b, c = np.int8([[127, 127]]), np.int8([[127], [127]]), np.int32([[2**31 - 10]])
    assert exact_product(a, b, c, saturates=True).item() == 2**31 - 1
    assert exact_product(a, b, c).item() == -(2**31) + 32248
    assert exact_product(np.uint8([[1, 0, 1]]), np.uint8([[1], [1], [0]]), np.int32([[0]]), product="xor").item() == 2


FINITE = st.floats(-1e150, 1e150)


@given(FINITE, FINITE, FINITE, st.booleans())
def test_fma_rounds_once_in_each_direction(a, b, c, cancels):
    c = -(a * b) if cancels else c
    true = Fraction(a) * Fraction(b) + Fraction(c)
    nearest, inward, down, up = (fma(*np.array([[a], [b], [c]]), mode).item() for mode in ("rn", "rz", "rm", "rp"))
    assert nearest == float(true)
    assert down <= true <= up <= np.nextafter(down, np.inf)
    assert (down == up) == (nearest == true)
    assert inward == (down if true > 0 else up)


def test_the_quick_fma_is_the_exact_one(rng):
    a, b = rng.standard_normal((2, 3000))
    c = np.where(rng.random(3000) < 0.5, -(a * b), a * 2.0 ** rng.integers(-60, 60, 3000))
    assert fma(a, b, c).tolist() == [
        float(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in zip(a, b, c, strict=True)
    ]


@pytest.mark.parametrize("rounding", ["rn", "rz", "rm", "rp"])
def test_every_path_of_fma_agrees_with_whole_numbers(rng, rounding):
    edges = [0.0, 1.0, 3.0, 1 + 2.0**-52, 1 - 2.0**-53, 2.0**-399, 2.0**399, 5e-324, 1.7e308, np.inf]
    a, b, c = rng.choice([*edges, *rng.standard_normal(20)], (3, 6000)) * rng.choice([-1, 1], (3, 6000))
    with np.errstate(all="ignore"):
        c[::2] = -(a * b)[::2] * (1 + rng.integers(-2, 3, 3000) * 2.0 ** -rng.integers(0, 54, 3000))
    slowly = [_exactly(*operands, rounding) for operands in zip(a.tolist(), b.tolist(), c.tolist(), strict=True)]
    assert list(map(float.hex, fma(a, b, c, rounding).tolist())) == list(map(float.hex, slowly))


def test_fma_in_float32_does_not_round_twice():
    a, b, c = np.float32([[1 + 2.0**-12], [1 + 2.0**-12], [2.0**-80]])  # a b lies halfway between two floats
    assert fma(a, b, c).item() == 1 + 2.0**-11 + 2.0**-23
