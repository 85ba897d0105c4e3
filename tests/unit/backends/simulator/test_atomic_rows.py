"""What each atomic leaves in memory, by worked examples, and faults planted in every row against those."""

import math
import re
from contextlib import suppress

import numpy as np
import pytest

from lanewise.backends.simulator.tables.atomics import ATOMICS

TOP, HUGE = 2**32 - 1, 2**64 - 1
SIGNALLING = np.uint32(0x7F80_0001).view(np.float32)
NAN = math.nan
# The type, the old value, the operands and the new value.
EXAMPLES = {
    "add pk_add": [("u4", TOP, 3, 2), ("u8", TOP, 1, 2**32), ("f4", 2.0**24, 3, 2.0**24 + 4), ("f2", 1.5, -2, -0.5)],
    "sub": [("u4", 3, 5, TOP - 1), ("u8", 2**32, 1, TOP)],
    "rsub": [("u4", 3, 5, 2), ("u4", 5, 3, TOP - 1)],
    "csub sub_clamp": [("u4", 3, 5, 0), ("u4", TOP, 5, TOP - 5)],
    "cond_sub": [("u4", 3, 5, 3), ("u4", 5, 5, 0), ("u4", TOP, 5, TOP - 5)],
    "inc": [("u4", 4, 5, 5), ("u4", 5, 5, 0), ("u4", 6, 5, 0), ("u8", HUGE - 2, HUGE, HUGE - 1)],
    "dec": [("u4", 0, 5, 5), ("u4", 5, 5, 4), ("u4", 7, 5, 5), ("u4", 1, 5, 0), ("u8", HUGE - 2, HUGE, HUGE - 3)],
    "min smin": [("i4", -1, 1, -1), ("i8", 5, -6, -6)],
    "max smax": [("i4", -1, 1, 1), ("i8", 5, -6, 5)],
    "min umin": [("u4", TOP, 1, 1), ("u8", 5, HUGE - 1, 5)],
    "max umax": [("u4", TOP, 1, TOP), ("u8", 5, HUGE - 1, HUGE - 1)],
    "min min_num": [
        ("f4", 0.0, -0.0, -0.0),
        ("f8", -0.0, 0.0, -0.0),
        ("f4", NAN, 2, 2),
        ("f4", 2, NAN, 2),
        ("f8", 1, 2, 1),
    ],
    "max max_num": [
        ("f4", 0.0, -0.0, 0.0),
        ("f8", -0.0, 0.0, 0.0),
        ("f4", NAN, 2, 2),
        ("f4", 2, NAN, 2),
        ("f8", 1, 2, 2),
    ],
    "min max": [("f4", SIGNALLING, 2, NAN), ("f4", 2, SIGNALLING, NAN)],
    "min_num max_num": [("f4", SIGNALLING, 2, 2), ("f4", 2, SIGNALLING, 2)],
    "and": [("u4", 0b0011, 0b0101, 0b0001)],
    "or": [("u4", 0b0011, 0b0101, 0b0111)],
    "xor": [("u4", 0b0011, 0b0101, 0b0110)],
    "mskor": [("u4", 0b0000_1111, 0b0011_0011, 0b0101_0101, 0b0101_1101)],
    "swap wrxchg storexchg": [("u4", 3, 5, 5), ("u4", 5, 2, 2)],
    "cmpswap cmpstore": [("u4", 3, 5, 3, 5), ("u4", 3, 5, 4, 3), ("f4", -0.0, 5, 0.0, 5), ("f4", NAN, 5, NAN, NAN)],
    "cmpst": [("u4", 3, 3, 5, 5), ("u4", 3, 4, 5, 3), ("f4", -0.0, 0.0, 5, 5)],
}


def examples_of(name):
    return [example for names, examples in EXAMPLES.items() if name in names.split() for example in examples]


def stem(name):
    """All kinds of min agree on integers, whose sign is the caller's choice."""
    return re.sub("^[su](?=m)|_num", "", name)


def is_right(name, function):
    for type, *values in examples_of(name):
        *operands, expected = map(np.dtype(type).type, values)
        cell = np.zeros(1, type)
        with np.errstate(all="ignore"):
            cell[0] = function(*operands)
        if cell.tobytes() != expected.tobytes() and not (np.isnan(cell[0]) and np.isnan(expected)):
            return False
    return True


@pytest.mark.parametrize("name", ATOMICS)
def test_every_row_has_examples_and_agrees_with_them(name):
    assert examples_of(name)
    assert is_right(name, ATOMICS[name])


@pytest.mark.parametrize("name", ATOMICS)
def test_faults_planted_in_every_row_are_caught(name):
    function, count = ATOMICS[name], len(examples_of(name)[0]) - 2

    def flipped(*operands):
        cell = np.array([function(*operands)], operands[0].dtype)
        return (cell.view(f"u{cell.itemsize}") ^ 1).view(cell.dtype)[0]

    commutes = stem(name) in ("add", "pk_add", "and", "or", "xor", "min", "max")
    assert not is_right(name, flipped)
    assert is_right(name, lambda *operands: function(*operands[:-2], operands[-1], operands[-2])) == commutes
    # No row passes for another that has other examples.
    for other, rival in ATOMICS.items():
        is_apart = stem(other) != stem(name) and not set(examples_of(name)) & set(examples_of(other))
        if is_apart and len(examples_of(other)[0]) - 2 == count:
            with suppress(TypeError, ValueError, OverflowError):  # it may not take that type
                assert not is_right(name, rival), other
