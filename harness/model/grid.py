"""The sizes of a launch, checked."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

from lanewise.model.capabilities import Needs
from lanewise.model.interface import Extent

Extents = int | Sequence[int]


@dataclass(frozen=True)
class Grid:
    """The groups and threads that a test asks for, and how they are to run."""

    groups: Extent
    threads: Extent
    dimensions: int  # how many of the three the test gave
    shared_bytes: int
    cluster: Extent | None
    cooperative: bool

    @classmethod
    def of(
        cls, groups: Extents, threads: Extents, shared_bytes: int, cluster: Extents | None, *, cooperative: bool
    ) -> "Grid":
        """Raises ValueError for what no device could run."""
        counts, together = _extent("groups", groups), None if cluster is None else _extent("cluster", cluster)
        if together and any(map(operator.mod, counts, together)):
            raise ValueError(f"groups={groups!r} is not a whole number of clusters of {cluster!r}")
        if (shared_bytes := operator.index(shared_bytes)) < 0:
            raise ValueError(f"shared_bytes cannot be negative, but it is {shared_bytes}")
        dimensions = max(len(extent) if isinstance(extent, Sequence) else 1 for extent in (groups, threads))
        return cls(counts, _extent("threads", threads), dimensions, shared_bytes, together, bool(cooperative))

    @property
    def needs(self) -> Needs:
        """Any device can run clusters of one group."""
        features = ["cluster"] * (math.prod(self.cluster or ()) > 1) + ["cooperative"] * self.cooperative
        return Needs(shared_bytes=self.shared_bytes, group_size=math.prod(self.threads), features=frozenset(features))


def _extent(name: str, given: Extents) -> Extent:
    sizes = [operator.index(size) for size in (given if isinstance(given, Sequence) else [given])]
    if not 1 <= len(sizes) <= 3 or not all(0 < size < 2**31 for size in sizes):
        raise ValueError(f"{name} must be one to three positive 32-bit integers, not {given!r}")
    x, y, z = [*sizes, 1, 1][:3]
    return x, y, z
