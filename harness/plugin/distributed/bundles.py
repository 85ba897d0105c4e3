"""Which tests go to one worker or shard together: above all, those whose kernels compile together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import pytest

from lanewise.build.batches import Batch, Batchable, cut
from lanewise.execute.target import Target
from lanewise.model.options import TIERS
from lanewise.plugin.kernels import parameters_of

_CASE_COST = 0.25  # of launching and judging one, in small kernels compiled
_SKIP_COST = 0.02
_MOST_IN_A_ROW = 64
_TURNS = 8  # how many bundles of unbatched tests each worker should get


class Bundle(NamedTuple):
    """Tests that stay together."""

    tests: list[int]  # places in the collection
    cost: float
    early: bool = False  # whether it may well need triage, which takes longer than any bundle


BatchOf = Callable[[pytest.Item], Batch | None]


class Families:
    """The built-in kernels by tier and file, so that a batch is the same whatever a run selects."""

    def __init__(self) -> None:
        self._kernels: dict[str, dict[Path, dict[str, Batchable]]] = {tier: defaultdict(dict) for tier in TIERS}
        self._by_name: dict[str, Batchable] = {}
        self._batches: dict[object, dict[str, Batch]] = {}  # by connection and kernel

    def add(self, tier: str, file: Path, kernel: Batchable) -> None:
        """Builders know a kernel by its name, so a namesake would be judged by the other's code."""
        first = self._by_name.setdefault(kernel.name, kernel)
        for axis, value in kernel.parameters.items():
            if first is not kernel and first.parameters.get(axis) != value:
                pytest.fail(f"two different values of {axis} are both called {value}; rename one", pytrace=False)
        self._kernels[tier][file][kernel.name] = kernel

    def batch_of(self, kernel: Batchable, connection: Target) -> Batch | None:
        """For after collection. None if the device cannot run it."""
        if connection not in self._batches:
            batches = self._batches[connection] = {}
            for family in (family.values() for by_file in self._kernels.values() for family in by_file.values()):
                batches |= cut([each for each in family if each.name not in batches], connection.capabilities)
        return self._batches[connection].get(kernel.name)

    def plan(self, kernel: Batchable, connection: Target) -> bool:
        """Make its batch known to the builder, if the device can run it."""
        if (batch := self.batch_of(kernel, connection)) and not connection.builder.knows(kernel):
            connection.builder.plan(batch.kernels)
        return bool(batch)


def bundle(items: Sequence[pytest.Item], batch_of: BatchOf, *, row: int = 1, dist: str = "load") -> list[Bundle]:
    """In the order of their first tests. Those in no batch go `row` at a time, unless xdist's `dist` groups them."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    costs: dict[Hashable, float] = {}
    loose = 0
    for index, item in enumerate(items):
        batch = batch_of(item)
        key: Hashable = _group(item, dist) or batch
        if key is None:
            key, loose = loose // row, loose + 1
        groups[key].append(index)
        own = _CASE_COST if batch else _SKIP_COST if parameters_of(item) else 1 + _CASE_COST
        costs[key] = costs.get(key, batch.cost + batch.kernels[0].module_cost if batch else 0) + own
    return [Bundle(tests, costs[key], _in_regress(items[tests[0]])) for key, tests in groups.items()]


def row_length(tests: int, workers: int) -> int:
    """How many unbatched tests go in one bundle."""
    return max(1, min(_MOST_IN_A_ROW, tests // (workers * _TURNS)))


def _in_regress(item: pytest.Item) -> bool:
    return item.path.parent.name == "regress" and parameters_of(item) is not None


def _group(item: pytest.Item, dist: str) -> str | None:
    if dist == "loadfile":
        return item.nodeid.partition("::")[0]
    if dist == "loadscope":
        return item.parent.nodeid if item.parent else None
    if dist == "loadgroup":
        marks = item.iter_markers("xdist_group")
        return " ".join(sorted({str(mark.args[0] if mark.args else mark.kwargs.get("name")) for mark in marks})) or None
    return None
