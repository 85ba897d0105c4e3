"""`--shard I/N`: each machine works out the same partition of the selected tests, and keeps its own part."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

import pytest

from lanewise.model.errors import UsageError
from lanewise.plugin import OUR_DEVICE
from lanewise.plugin.distributed.bundles import BatchOf, Bundle, bundle
from lanewise.plugin.identity import case_id, chosen_device

_MOST_SHARDS = 10_000


class Shard(NamedTuple):
    """One of the equal parts of a run."""

    number: int  # from 1
    of: int

    @classmethod
    def parse(cls, typed: str) -> "Shard":
        found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", typed)
        if not (found and 1 <= int(found[1]) <= int(found[2]) <= _MOST_SHARDS):
            raise UsageError(f"--shard must be I/N, with I from 1 to N and N up to {_MOST_SHARDS}, not {typed!r}")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


class Partition(NamedTuple):
    """What lets `lanewise merge` tell that shards are parts of one whole."""

    sha256: str
    tests: int
    cases: int  # the tests that use a device


def keep_shard(
    config: pytest.Config, items: list[pytest.Item], shard: Shard, batch_of: BatchOf, dropped: Iterable[str]
) -> Partition:
    """Leaves in `items` only that shard's. The order in which they were collected plays no part.

    The shards of one run must also agree on which modules were `dropped` at collection.
    """
    ordered = sorted(items, key=_name)
    hands = [sorted(hand) for hand in deal(bundle(ordered, batch_of), shard.of)]
    names = [[_name(ordered[index]) for index in hand] for hand in hands]
    own = {ordered[index] for index in hands[shard.number - 1]}
    config.hook.pytest_deselected(items=[item for item in items if item not in own])
    items[:] = [item for item in items if item in own]
    cases = sum(OUR_DEVICE in getattr(item, "fixturenames", ()) for item in ordered)
    return Partition(hashlib.sha256(repr([*names, *sorted(dropped)]).encode()).hexdigest(), len(ordered), cases)


def deal(bundles: Iterable[Bundle], count: int) -> list[list[int]]:
    """Hands that differ by one test at most, and little in cost. Fewer than `count` bundles are split for that."""
    dearest_first = sorted(bundles, key=lambda bundle: -bundle.cost / len(bundle.tests))
    total = sum(len(bundle.tests) for bundle in dearest_first)
    room = [total // count + (hand < total % count) for hand in range(count)]
    hands: list[list[int]] = [[] for _ in range(count)]
    costs = [0.0] * count
    for tests, cost, _ in dearest_first:
        left = tests
        while left:
            hand = min((hand for hand in range(count) if room[hand]), key=costs.__getitem__)
            taken, left = left[: room[hand]], left[room[hand] :]
            hands[hand] += taken
            room[hand] -= len(taken)
            costs[hand] += cost * len(taken) / len(tests)
    return hands


def _name(item: pytest.Item) -> tuple[str, str]:
    return case_id(item), chosen_device(item) or ""
