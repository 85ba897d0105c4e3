"""That the operands of conversions are exhaustive where they can be, and else hold the ties."""

import numpy as np
import pytest

from lanewise.kernels.inputs.boundaries import values
from lanewise.kernels.instructions.conversions import CONVERSIONS
from lanewise.kernels.types import BF16, E4M3, F16, F32, F64, S16, S32, U64


@pytest.mark.parametrize("type", [S16, F16, BF16], ids=str)
def test_each_column_has_every_half(type):
    for column in values(np.random.default_rng(0), type, 2).view(np.uint16).T:
        assert len(np.unique(column)) == 1 << 16


def test_bytes_come_in_every_pair():
    assert len(np.unique(values(np.random.default_rng(0), E4M3, 2).view(np.uint16))) == 1 << 16


@pytest.mark.parametrize(
    ("type", "wanted"),
    [
        (F32, [0, np.inf, 464, 61440, 65520, -(2.0**-25), 1 + 2**-8, 1 + 3 * 2**-11, 2.0**-149, 255.5, 2.0**63]),
        (F64, [1 + 2**-24 + 2**-52, 2.0**-150, 2.0**31 - 0.5, -(2.0**64), 2.0**128 - 2.0**103, 5e-324]),
        (S32, [-(2**31), 2**31 - 1, -129, 65520, 2**24 + 1]),
        (U64, [2**64 - 1, 2**63 + 2**10, 2**63 + 2**39 + 1]),
    ],
    ids=lambda each: str(each) if not isinstance(each, list) else "",
)
def test_wide_types_have_the_ties_and_the_ends(type, wanted):
    assert np.isin(np.array(wanted, type.dtype), values(np.random.default_rng(0), type)).all()


def test_no_two_conversions_have_one_name():
    assert len({str(each) for each in CONVERSIONS}) == len(CONVERSIONS)
