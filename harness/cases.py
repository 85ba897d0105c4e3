"""The cases of a built-in test: named axes, their tiers, and the kernel that each case launches."""

import inspect
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeVar

from lanewise.build.batches import Batchable
from lanewise.model.options import TIERS

Test = TypeVar("Test", bound=Callable[..., None])


class Parameters(SimpleNamespace):
    """What a test's `case` argument holds: a value from each axis, and the kernel made from them."""

    kernel: Batchable


Point = dict[str, Any]
Filter = Callable[[Parameters], bool]


@dataclass(frozen=True)
class Row:
    """One case of a table."""

    id: str
    tier: str  # the first that includes it
    parameters: Parameters


@dataclass(frozen=True)
class CaseTable:
    """What `cases` attaches to a test."""

    make_kernel: Callable[..., Batchable]
    points: Sequence[Point]
    axes: dict[str, Iterable[Any]]
    where: Filter
    smoke: Filter
    standard: Filter

    def rows(self, tier: str) -> Iterator[Row]:
        included = TIERS[: TIERS.index(tier) + 1]
        kernel_axes = inspect.signature(self.make_kernel).parameters
        for start, *values in itertools.product(self.points, *self.axes.values()):
            point = start | dict(zip(self.axes, values, strict=True))
            case = Parameters(**point)
            if not self.where(case):
                continue
            first = "smoke" if self.smoke(case) else "standard" if self.standard(case) else "full"
            if first in included:
                case.kernel = self.make_kernel(**{name: point[name] for name in kernel_axes if name in point})
                yield Row("-".join(f"{name}={value}" for name, value in point.items()), first, case)


def never(case: Parameters) -> bool:
    """For a tier that has none of a test's cases."""
    return False


def cases(
    make_kernel: Callable[..., Batchable],
    *,
    smoke: Filter = never,
    standard: Filter = lambda case: True,
    where: Filter = lambda case: True,
    points: Sequence[Point] = ({},),
    **axes: Iterable[Any],
) -> Callable[[Test], Test]:
    """Run a test at each point of the axes' product that `where` admits. Listed `points` act as one more axis.

    `make_kernel` gets the axes that it names. `smoke` and `standard` pick those tiers' cases; the full
    tier has all. Cases above the run's tier are never made, so they cost a run nothing.
    """

    def attach(test: Test) -> Test:
        listed: dict[str, Iterable[Any]] = {name: tuple(values) for name, values in axes.items()}
        vars(test)["lanewise_cases"] = CaseTable(make_kernel, points, listed, where, smoke, standard)
        return test

    return attach


def pairwise(*, clash: Callable[[Point], bool] = lambda point: False, **axes: Sequence[Any]) -> list[Point]:
    """Few points, in which every two values of different axes meet, unless they `clash`.

    `clash` is shown points that lack some axes. The result depends on the arguments alone, so ids stay put.
    """
    names, shuffler = list(axes), random.Random(0)
    choices = [(axis, index) for axis, name in enumerate(names) for index in range(len(axes[name]))]

    def spelt(chosen: Iterable[tuple[int, int]]) -> Point:
        return {names[axis]: axes[names[axis]][index] for axis, index in sorted(chosen)}

    pairs = (pair for pair in itertools.combinations(choices, 2) if pair[0][0] != pair[1][0])
    unmet = {pair: None for pair in pairs if not clash(spelt(pair))}
    points = []
    while unmet:
        chosen = list(next(iter(unmet)))
        for axis in sorted(set(range(len(names))) - {axis for axis, _ in chosen}):
            fitting = [(axis, index) for index in range(len(axes[names[axis]]))]
            fitting = [choice for choice in fitting if not clash(spelt([*chosen, choice]))]
            if not fitting:
                raise ValueError(f"no {names[axis]} goes with {spelt(chosen)}")
            gains = [sum((min(one, other), max(one, other)) in unmet for other in chosen) for one in fitting]
            chosen.append(max(zip((gain + shuffler.random() for gain in gains), fitting, strict=True))[1])
        for pair in itertools.combinations(sorted(chosen), 2):
            unmet.pop(pair, None)
        points.append(spelt(chosen))
    return points
