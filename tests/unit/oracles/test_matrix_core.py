"""Each rule of AMD's models on an example that can be followed by hand, and the models against the bounds."""

import ml_dtypes
import numpy as np
import pytest

from lanewise import assert_exact, assert_within
from lanewise.oracles import NoModel, mma_bits, mma_bound
from lanewise.oracles.matrix_core import CHIPS, dot_bits, rdna3_bound

F16, BF16, F32 = np.float16, ml_dtypes.bfloat16, np.float32
E5M2, E5M2FNUZ = ml_dtypes.float8_e5m2, ml_dtypes.float8_e5m2fnuz
INF, NAN = np.inf, np.nan


def two(power):
    return 2.0**power


def dot(arch, a, b, c, inputs=F16, result=F32, **keywords):
    return mma_bits(np.array([a], inputs), np.array([b], inputs).T, np.array([[c]], result), arch, **keywords)


def assert_gives(arch, a, b, c, types, expected):
    d = dot(arch, a, b, c, *types)
    assert_exact(d, np.array([[expected]], d.dtype))


@pytest.mark.parametrize(
    ("a", "b", "c", "types", "expected"),
    [
        ([3, 5], [1, 1], 2, (), 10),  # no sign opposes C's
        ([-4, 0], [1, 1], 5, (), 1 - two(-22)),  # -4 does, and the unit is 2^-24 of it
        ([4, 0], [1, 1], -5, (), -1 + two(-21)),  # and so does a product of +0
        ([1, -1], [1, 1], 0, (), -two(-24)),
        ([1, -1], [1, 1], -0.0, (), two(-24)),
        ([-1.5, 0, 0.5, 0], [1] * 4, 2, (), 1 - two(-24)),  # the second pair adds to 1/2 - 2^-24, with a finer unit
        ([1, 3 * two(-13)], [1, two(-12)], 0, (), 1),  # 3/2 units are cut to one, which is then a tie
        ([two(-12), two(-13)], [two(-12), two(-13)], 1, (), 1 + two(-23)),  # 26 bits are kept below C
        ([two(-12), two(-13)], [two(-12), two(-14)], 1, (), 1),
        ([two(-24)], [4], 0, (), two(-22)),  # f16's subnormals are kept
        ([two(-127)], [4], 0, (BF16,), 0),  # but not bf16's
        ([two(-126)], [1], two(-127), (BF16,), two(-126)),  # nor C's
        ([-two(-100)], [two(-27)], 0, (BF16,), 0),  # nor the result's, nor its sign
        ([two(100), two(100)], [two(28), -two(27)], 0, (BF16,), two(127) - two(104)),  # a product does not overflow
        ([-4, 0], [1, 1], 5, (BF16, BF16), 1 - two(-8)),  # bf16 is cut from the f32 result
        ([1, 0, 1, 0], [1] * 4, 2048, (F16, F16), 2048),  # f16 is rounded after each pair
        ([1, 1, 0, 0], [1] * 4, 2048, (F16, F16), 2050),
    ],
)
def test_rdna3(a, b, c, types, expected):
    assert_gives("gfx1100", a, b, c, types, expected)


@pytest.mark.parametrize(
    ("a", "b", "c", "types", "expected"),
    [
        ([-4, 0], [1, 1], 5, (), 1),
        ([1, -two(-14)], [1, two(-14)], 0, (), 1 - two(-24)),  # a product is cut downward
        ([1, two(-14)], [1, two(-14)], -1, (), 0),
        ([1, 0, two(-13), two(-13)], [1, 0, two(-12), two(-12)], -1, (), two(-24)),  # a pair is summed first
        ([1, two(-13), two(-13), 0], [1, two(-12), two(-12), 0], -1, (), 0),
        ([1], [1], -1.5 * two(-24), (), 1 - two(-23)),  # C is cut downward too
        ([1], [1], -two(-25), (), 1),  # unless nothing is left of it
        ([two(-110)], [1], -two(-140), (BF16,), two(-110) - two(-134)),  # which does not hold of the finest units
        ([two(-127)], [0.25], two(-149), (BF16,), two(-129) + two(-149)),  # subnormals are kept
        ([-two(-100)], [two(-51)], 0, (BF16,), 0),
        ([1.5], [two(-7)], 1, (BF16, BF16), 1 + two(-7)),
        ([1, 0, 1, 0], [1] * 4, 2048, (F16, F16), 2050),  # f16 is rounded after four products
        ([1, 0, 0, 0, 1], [1] * 5, 2048, (F16, F16), 2048),
        ([1, 0, two(-13), two(-13)], [1, 0, two(-12), two(-12)], -1, (E5M2,), 0),  # fp8's groups are of four
        ([1, 0, 0, 0, two(-13), 0, 0, two(-13)], [1, *[two(-12)] * 7], -1, (E5M2,), two(-24)),
    ],
)
def test_rdna4(a, b, c, types, expected):
    assert_gives("gfx1201", a, b, c, types, expected)


@pytest.mark.parametrize(
    ("a", "b", "c", "types", "expected"),
    [
        ([1, -two(-14)], [1, two(-14)], -1, (), 0),  # a product is cut toward zero
        ([1, *[0] * 7, -two(-14)], [1, *[two(-14)] * 8], -1, (), -two(-28)),  # the ninth is in the next step
        ([1], [1], -two(-60), (), 1 - two(-24)),  # C is cut downward
        ([two(-12), two(-15)], [two(-12), two(-16)], 1, (), 1 + two(-23)),  # 31 bits below C break a tie
        ([two(-12), two(-16)], [two(-12), two(-16)], 1, (), 1),  # the 32nd does not
        ([-two(-12), -two(-13), -two(-20)], [two(-12), 0, two(-20)], -1, (), -1 - two(-23)),  # any does, downward
        ([two(100), two(100)], [two(28), -two(27)], 0, (BF16,), INF),
        ([two(-127)], [0.25], 0, (BF16,), two(-129)),
        ([1 + 1.5 * two(-11)], [1], 0, (F32,), 1),  # xf32 is truncated
        ([1, 0, 0, 0, -two(-14)], [1, 0, 0, 0, two(-14)], -1, (F32,), -two(-28)),  # and has steps of four
        ([1, 0, -two(-14)], [1, 0, two(-14)], -1, (E5M2FNUZ,), 0),  # an even k is cut toward zero
        ([1, -two(-14)], [1, two(-14)], -1, (E5M2FNUZ,), -two(-24)),  # but the sum of the odd ones downward
        ([1], [1], -two(-25), (E5M2FNUZ,), 1 - two(-24)),
        ([1], [1], -two(-26), (E5M2FNUZ,), 1),  # a C that far below fp8 products is dropped
    ],
)
def test_cdna3(a, b, c, types, expected):
    assert_gives("gfx942:sramecc+:xnack-", a, b, c, types, expected)


@pytest.mark.parametrize(
    ("arch", "a", "b", "c", "types", "expected"),
    [
        ("gfx1100", [NAN], [1], 0, (), 0xFFC00A3D),
        ("gfx1100", [NAN], [1], 0, (F16, F16), 0xFE3D),
        ("gfx1201", [NAN], [1], 0, (BF16, BF16), 0xFFFD),
        ("gfx1100", [INF], [0], NAN, (), 0xFFC00000),
        ("gfx1100", [INF], [two(-130)], 0, (BF16,), 0xFFC00000),
        ("gfx1100", [INF], [1], NAN, (), 0x7FC00000),  # C's own
        ("gfx1100", [NAN, 0, INF], [1, 0, 0], 0, (), 0xFFC00000),  # the last step that makes one decides
        ("gfx1201", [NAN, 0, INF], [1, 0, 0], 0, (), 0xFFC00A3D),
        ("gfx1201", [INF], [1], -INF, (), 0xFFC00000),
        ("gfx1201", [INF], [1], -INF, (E5M2,), 0xFFC00A3D),
        ("gfx942", [1], [1], NAN, (), 0xFFC00000),
        ("gfx942", [two(100)] * 2, [two(28), -two(28)], 0, (BF16,), 0xFFC00000),
    ],
)
def test_which_nan(arch, a, b, c, types, expected):
    d = dot(arch, a, b, c, *types)
    assert d.view(f"u{d.itemsize}").item() == expected


def test_integers_wrap():
    assert dot("gfx1201", [255], [255], 2**31 - 1, np.uint8, np.int32, instruction="wmma").item() == 65024 - 2**31


@pytest.mark.parametrize(
    ("arch", "keywords", "words"),
    [
        ("gfx90a", {}, "'mma' on 'gfx90a', only of .* mfma on gfx942"),
        ("gfx950", {}, "'mma' on 'gfx950'"),
        ("gfx942", {"instruction": "wmma"}, "'wmma' on 'gfx942'"),
        ("gfx942", {"result": F16}, r"mfma on gfx942 for float16 x float16 \+ float16"),
        ("gfx942", {"inputs": E5M2}, "float8_e5m2 x"),
        ("gfx942", {"inputs": np.float64, "result": np.float64}, "float64"),
        ("gfx942", {"inputs": np.uint8, "result": np.int32}, "uint8"),
        ("gfx1100", {"inputs": E5M2}, "float8_e5m2 x"),
        ("gfx1201", {"inputs": E5M2FNUZ}, "fnuz"),
        ("gfx1201", {"inputs": F32}, "float32 x"),
    ],
)
def test_what_no_capture_covers_has_no_model(arch, keywords, words):
    with pytest.raises(NoModel, match=words):
        dot(arch, [1], [1], 0, **keywords)


def test_a_dot_product_is_one_step():
    a, b, c = F16([[-4, 0], [3, 5]]), F16([1, 1]), F32([5, 2])
    assert dot_bits(a, b, c, "gfx1100").tolist() == [1 - two(-22), 10]
    with pytest.raises(NoModel, match="2 float16 on 'gfx942'"):
        dot_bits(a, b, c, "gfx942")


@pytest.mark.parametrize("arch", ["gfx1100", "gfx1201", "gfx942"])
def test_batches_broadcast_and_a_long_k_chains(rng, arch):
    a, b = rng.standard_normal((2, 200, 21)).astype(F16), rng.standard_normal((21, 100)).astype(F16)
    c = rng.standard_normal((200, 100), F32)
    chained = mma_bits(a[1, 150:, 16:], b[16:], mma_bits(a[1, 150:, :16], b[:16], c[150:], arch), arch)
    assert_exact(mma_bits(a, b, c, arch)[1, 150:], chained)


@pytest.mark.parametrize("k", [1, 2, 5, 16])
@pytest.mark.parametrize(
    ("arch", "names"), [(arch, names) for arch in ("gfx1100", "gfx1201", "gfx942") for names in CHIPS[arch].cores]
)
@pytest.mark.filterwarnings("error")
def test_any_bits_give_a_result_within_the_bound(rng, arch, names, k):
    """A third of the problems lie near the least numbers, and a third near 1."""

    def any_bits(name, *shape):
        dtype = np.dtype(getattr(ml_dtypes, name, name))
        bits = 8 * dtype.itemsize
        words = rng.integers(0, 1 << bits, (3, 8, *shape), f"u{dtype.itemsize}")
        words[1:] &= words.dtype.type(0x83 << bits - 8 | (1 << bits - 8) - 1)
        words[2] |= words.dtype.type(0x3C << bits - 8)
        return rng.permutation(words.reshape(-1, *shape)).view(dtype)

    a, b, c = any_bits(names[0], 16, k), any_bits(names[1], k, 16), any_bits(names[2], 16, 16)
    with np.errstate(invalid="ignore"):  # for the signalling NaNs
        expected, bound, where = mma_bound(
            a, b, c, precision=24 if c.dtype == F32 else None, flushes=(BF16, F32) * (arch == "gfx1100")
        )
    assert_within(mma_bits(a, b, c, arch), expected, bound, where=where)


def test_a_bound_flushes_only_the_types_that_it_is_given():
    a, b, c = F16([[two(-20), 1]]), F16([[1024], [1]]), F32([[0]])
    assert mma_bound(a, b, c, flushes=[F16]).bound.item() > two(-10)
    assert mma_bound(a, b, c, flushes=[BF16, F32]).bound.item() < two(-20)
    assert mma_bound(0 * a, b, c + F32(two(-127)), flushes=[F32]).bound.item() > two(-127)


@pytest.mark.parametrize("k", [1, 2, 16, 45])
@pytest.mark.parametrize(("inputs", "result"), [(F16, F32), (BF16, F32), (F16, F16), (BF16, BF16)])
def test_rdna3_misses_whole_sums_by_no_more_than_its_bound(rng, inputs, result, k):
    a, b, c = (rng.integers(-2, 3, shape) for shape in ((100, k), (k, 100), (100, 100)))
    operands = a.astype(inputs), b.astype(inputs), c.astype(result)
    d = mma_bits(*operands, "gfx1100")
    assert (d != a @ b + c).any()
    assert_within(d, a @ b + c, rdna3_bound(*operands))
    assert (rdna3_bound(*operands) <= mma_bound(*operands).bound * (1 + two(-20))).all()
