"""The kernels that a case has used, and what its result says of them."""

import time

from lanewise.build.modules import Built, Module
from lanewise.model.artifact import KernelFacts, Timing, combined_cost, combined_covers
from lanewise.results.compile_time import Build

_NAME_DIGITS = 16


class Used:
    """Each kernel counts once, however often it is launched. It holds no module, since a case may use thousands."""

    def __init__(self) -> None:
        self._kernels: dict[tuple[str, str], KernelFacts] = {}
        self._timings: dict[str, Timing] = {}

    def add(self, built: Built) -> None:
        module = built.module
        name = module.name if isinstance(module, Module) else ""
        self._kernels[name, built.source.entry] = built.facts
        if isinstance(module, Module) and module.timing:
            self._timings[name[:_NAME_DIGITS]] = module.timing

    def fields(self) -> dict[str, object]:
        """Of the case's result."""
        builds = [Build(name, each.seconds, time.time() - each.finished) for name, each in self._timings.items()]
        kernels = self._kernels.values()
        return {"cost": combined_cost(kernels), "covers": combined_covers(kernels), "builds": builds or None}
