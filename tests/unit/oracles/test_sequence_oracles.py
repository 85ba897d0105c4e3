"""The oracles of whole sequences, against plain Python."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lanewise.oracles import sequences

WORDS = st.integers(0, 2**32 - 1)


def applied(word, x):
    return ((word >> 16) * x + word) % 2**16


@given(st.lists(WORDS, min_size=1, max_size=9), st.integers(0, 2**16 - 1))
def test_a_scan_of_maps_applies_them_from_first_to_last(words, start):
    prefixes, x = sequences.scan("compose", np.uint32([words]))[0].tolist(), start
    for word, prefix in zip(words, prefixes, strict=True):
        x = applied(word, x)
        assert applied(prefix, start) == x


def test_an_exclusive_scan_begins_with_its_initial_value_and_keeps_its_type():
    scanned = sequences.exclusive_scan("add", np.uint8([[200, 100, 7]]), np.uint8(5))
    assert (scanned.tolist(), scanned.dtype) == ([[5, 205, 49]], np.uint8)
    assert sequences.reduce("min", np.float32([[3, -2, 7], [1, 1, 0]])).tolist() == [-2, 0]


@given(st.lists(st.sampled_from([0, 1, 2**63, 2**64 - 1]), min_size=1), st.booleans())
def test_equal_keys_keep_their_order(keys, descending):
    order = sequences.stable_order(np.array([keys], np.uint64), descending=descending)
    assert order.tolist() == [sorted(range(len(keys)), key=keys.__getitem__, reverse=descending)]
