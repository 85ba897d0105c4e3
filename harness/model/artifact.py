"""What a chain of compilers gives: a module's content, and what was learnt while building it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypedDict

from lanewise.model.stages import Unit

# Each cost, and how those of a case's several kernels become one.
COSTS: dict[str, Callable[[Iterable[int]], int]] = {
    "registers": max,
    "spill_bytes": sum,
    "stack_bytes": max,
    "shared_bytes": max,
    "code_bytes": sum,
}
COMPILE_SECONDS = "compile_seconds"  # the cost of a whole run

Cost = dict[str, int]  # those of `COSTS` that the target can tell


class KernelFacts(TypedDict, total=False):
    """What is known of one kernel of a module."""

    cost: Cost
    covers: list[str]  # the families of its instructions


@dataclass(frozen=True)
class Timing:
    """How long a module took to build."""

    seconds: dict[str, float]  # by stage
    finished: float  # since the epoch


@dataclass(frozen=True)
class Artifact:
    """The content is text where only the driver can build."""

    content: bytes | Unit
    facts: Mapping[str, KernelFacts] = field(default_factory=dict)  # by symbol
    timing: Timing | None = None


def combined_cost(kernels: Iterable[KernelFacts]) -> Cost | None:
    """Of a case with these kernels. It has only what is known of them all."""
    costs = [kernel.get("cost", {}) for kernel in kernels]
    known = (name for name in COSTS if costs and all(name in cost for cost in costs))
    return {name: COSTS[name](cost[name] for cost in costs) for name in known} or None


def combined_covers(kernels: Iterable[KernelFacts]) -> list[str] | None:
    """Of a case with these kernels. None if nothing is known of any."""
    known = [kernel["covers"] for kernel in kernels if "covers" in kernel]
    return sorted(set().union(*known)) if known else None
