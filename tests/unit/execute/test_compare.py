import numpy as np
import pytest
from ml_dtypes import bfloat16

from lanewise import assert_exact, assert_within
from lanewise.execute.outputs import Geometry, Returned
from lanewise.model.errors import Failure, Kind


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32, np.float64])
def test_exact_means_bits(dtype):
    values = np.array([np.nan, 0.0, 1.0]).astype(dtype)
    assert_exact(values, values.copy())
    for position, flip in ((0, 1), (1, 1 << 8 * values.itemsize - 1), (2, 1)):  # a NaN's payload, -0, the last bit
        other = values.copy()
        other.view(f"u{values.itemsize}")[position] ^= np.array(flip, f"u{values.itemsize}")
        with pytest.raises(Failure, match="1 of 3 compared"):
            assert_exact(values, other)
        assert_exact(values, other, where=np.arange(3) != position)


@pytest.mark.parametrize(
    ("actual", "expected", "where", "words"),
    [
        (np.zeros(4), np.zeros(4), np.zeros(4, bool), "nothing is left to compare"),
        (np.zeros(0), np.zeros(0), None, "nothing is left to compare"),
        (np.zeros(4), np.zeros((4, 1)), None, "shape"),
        (np.zeros(4, np.int32), np.zeros(4, np.int64), None, "int32 with those of int64"),
        (np.zeros(4), np.zeros(4), [0, 1], "must be boolean"),
        (np.zeros(4), np.zeros(4), [True, False], "does not fit"),
        ((np.zeros(4),), np.zeros(4), None, "launch returns a tuple"),
    ],
)
def test_a_meaningless_comparison_is_an_error(actual, expected, where, words):
    with pytest.raises((TypeError, ValueError), match=words):
        assert_exact(actual, expected, where=where)


@pytest.mark.parametrize(
    ("actual", "expected", "accepted"),
    [
        (1.5, 1, True),
        (1.5001, 1, False),
        (np.nan, 1, False),
        (1, np.nan, False),
        (np.nan, np.nan, True),
        (np.inf, np.inf, True),
        (-np.inf, np.inf, False),
        (3e38, np.inf, False),
    ],
)
def test_within(actual, expected, accepted):
    try:
        assert_within(np.float32([actual]), [expected], 0.5)
    except Failure:
        assert not accepted
    else:
        assert accepted


def test_each_element_has_its_own_bound():
    with pytest.raises(Failure, match=r"\[0\]: expected 0.0 .* within 0.5, got 1.0"):
        assert_within(np.ones(2), np.zeros(2), [0.5, 2])


@pytest.mark.parametrize("bound", [np.inf, np.nan, -1])
def test_a_bound_that_means_nothing_is_an_error(bound):
    with pytest.raises(ValueError, match="finite and not negative"):
        assert_within(np.ones(2), np.ones(2), bound)


def test_a_failure_names_the_lane_and_draws_its_sub_group():
    memory = Returned(np.arange(64, dtype=np.float32).tobytes())
    memory.geometry = Geometry(groups=2, threads=32, sub_group_size=16)
    actual = np.frombuffer(memory, np.float32)
    expected = actual.copy()
    expected[50] = -0.0
    actual.view(np.uint32)[57] = 0xFEFEFEFE
    with pytest.raises(Failure) as caught:
        assert_exact(actual, expected, where=np.arange(64) != 48)
    assert caught.value.kind is Kind.MISMATCH
    assert caught.value.detail.splitlines() == [
        "2 of 63 compared elements are wrong",
        "  [50] group 1, sub-group 1, lane 2: expected -0.0 (0x80000000), got 50.0 (0x42480000)",
        "  [57] group 1, sub-group 1, lane 9: expected 57.0 (0x42640000), never written",
        "  lane map (. right, X wrong, ? never written, - not compared)",
        "    [48] -.X..... .?......",
    ]
