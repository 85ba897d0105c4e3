"""Kernels that compile together."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from lanewise.model import architectures, names
from lanewise.model.capabilities import Capabilities
from lanewise.model.kernel import Kernel, Source
from lanewise.model.stages import Unit
from lanewise.model.triton import TRITON

# In small kernels. Enough to hide a compiler's start, and few enough to keep every core busy.
BATCH_COST = 64


class Batchable(Kernel):
    """A built-in kernel. Its symbols are unique to its parameters, so it can share a module."""

    cost: int  # its compile time, in small kernels
    module_cost = 0  # that of its library's headers or its compiler's start, which a batch pays once
    parameters: dict[str, Any] = {}  # noqa: RUF012 (never changed; its name holds only the `str` of each)

    def _load(self) -> None:
        """Read what its text will be made from, whatever the device."""

    @abstractmethod
    def _flags(self, device: Capabilities) -> tuple[str, ...]:
        """Its compiler options, known without rendering its text."""


@dataclass(eq=False)
class Batch:
    """The kernels of one module."""

    kernels: list[Batchable] = field(default_factory=list)
    cost: int = 0


def build_arch(device: Capabilities, least_archs: Iterable[str | None]) -> str:
    """The device's own architecture, in its exclusive form (sm_90a) only for code that asks for that."""
    arch = next((arch for arch in least_archs if arch and architectures.rank(arch).exclusive), device.arch)
    return arch.replace("sm_", "compute_") if device.chip else arch  # another chip runs it only as PTX


def cut(kernels: Iterable[Batchable], device: Capabilities) -> dict[str, Batch]:
    """By name, the batch of each that `device` can run. None is built with one that needs a later chip."""
    compatible: dict[object, list[Batchable]] = defaultdict(list)
    for kernel in kernels:
        if kernel._unmet_by(device) is None:
            dialect = kernel._dialect(device)
            apart = dialect == TRITON and kernel.name  # Triton compiles one function at a time
            compatible[kernel._needs.min_arch, dialect, kernel._flags(device), apart].append(kernel)
    batches = {}
    for members in compatible.values():
        batch = Batch()
        for kernel in members:
            batch = batches[kernel.name] = Batch() if batch.cost + kernel.cost > BATCH_COST else batch
            batch.kernels.append(kernel)
            batch.cost += kernel.cost
    return batches


def join(sources: Sequence[Source]) -> Unit:
    """The text of their module."""
    first = sources[0]
    prelude = dict.fromkeys(piece for source in sources for piece in source.prelude)
    text = "\n".join([*prelude, *(source.body for source in sources)])
    text += "".join(names.alias_definition(source.entry) for source in sources if source.aliased)
    return Unit(first.dialect, first.arch, text, tuple(source.entry for source in sources), first.options)
