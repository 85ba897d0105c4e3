"""How `--shard` is read, and how tests are dealt to shards."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.model.errors import UsageError
from lanewise.plugin.distributed.bundles import Bundle
from lanewise.plugin.distributed.shards import Shard, deal


@given(st.lists(st.tuples(st.integers(1, 30), st.floats(0, 100)), max_size=30), st.integers(1, 9))
def test_every_test_is_dealt_once_and_evenly(sizes, count):
    bundles = [Bundle([(n, test) for test in range(size)], cost) for n, (size, cost) in enumerate(sizes)]
    hands = deal(bundles, count)
    assert sorted(test for hand in hands for test in hand) == [test for bundle in bundles for test in bundle.tests]
    assert max(map(len, hands)) - min(map(len, hands)) <= 1
    assert sum(len({n for n, _ in hand}) for hand in hands) < len(bundles) + count


def test_dear_tests_are_shared_out_too():
    hands = deal([Bundle([test], 100 if test < 6 else 1) for test in range(60)], 3)
    assert [sum(test < 6 for test in hand) for hand in hands] == [2, 2, 2]


@pytest.mark.parametrize("typed", ["", "0/3", "4/3", "1", "1/0", "a/b", "-1/2", "1/2/3", "1/99999"])
def test_a_misspelt_shard_is_refused(typed):
    with pytest.raises(UsageError, match="--shard must be I/N"):
        Shard.parse(typed)
