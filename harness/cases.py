"""The cases of a built-in test: named axes, their tiers, and the kernel that each case launches."""

import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeVar

from lanewise.build.batches import Batchable
from lanewise.options import TIERS

Test = TypeVar("Test", bound=Callable[..., None])


class Parameters(SimpleNamespace):
    """What a test's `case` argument holds: a value from each axis, and the kernel made from them."""

    kernel: Batchable


Filter = Callable[[Parameters], bool]


@dataclass(frozen=True)
class Row:
    id: str
    tier: str  # the first that includes it
    parameters: Parameters


@dataclass(frozen=True)
class CaseTable:
    make_kernel: Callable[..., Batchable]
    axes: dict[str, Iterable[Any]]
    where: Filter
    smoke: Filter
    standard: Filter

    def rows(self, tier: str) -> Iterator[Row]:
        included = TIERS[: TIERS.index(tier) + 1]
        kernel_axes = [name for name in inspect.signature(self.make_kernel).parameters if name in self.axes]
        for values in itertools.product(*self.axes.values()):
            point = dict(zip(self.axes, values, strict=True))
            case = Parameters(**point)
            if not self.where(case):
                continue
            first = "smoke" if self.smoke(case) else "standard" if self.standard(case) else "full"
            if first in included:
                case.kernel = self.make_kernel(**{name: point[name] for name in kernel_axes})
                yield Row("-".join(f"{name}={value}" for name, value in point.items()), first, case)


def cases(
    make_kernel: Callable[..., Batchable],
    *,
    smoke: Filter,
    standard: Filter = lambda case: True,
    where: Filter = lambda case: True,
    **axes: Iterable[Any],
) -> Callable[[Test], Test]:
    """Run a test at each point of the axes' product that `where` admits.

    `make_kernel` gets the axes that it names. `smoke` and `standard` pick those tiers' cases; the full
    tier has all. Cases above the run's tier are never made, so they cost a run nothing.
    """

    def attach(test: Test) -> Test:
        listed: dict[str, Iterable[Any]] = {name: tuple(values) for name, values in axes.items()}
        vars(test)["lanewise_cases"] = CaseTable(make_kernel, listed, where, smoke, standard)
        return test

    return attach
