"""What comes of a build."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from lanewise.model.artifact import Artifact, KernelFacts, Timing
from lanewise.model.errors import Failure
from lanewise.model.kernel import Source
from lanewise.model.stages import Unit
from lanewise.support.symbols import kernels_in, symbol_of


@dataclass(frozen=True)
class Module:
    """What a driver loads."""

    name: str
    content: bytes | Unit  # text, where only the driver can build
    facts: Mapping[str, KernelFacts] = field(default_factory=dict, compare=False)  # by symbol
    timing: Timing | None = field(default=None, compare=False)

    @classmethod
    def of(cls, name: str, artifact: Artifact) -> "Module":
        return cls(name, artifact.content, artifact.facts, artifact.timing)

    @property
    def kernels(self) -> frozenset[str] | None:
        """Their symbols, where Lanewise can read them."""
        return kernels_in(self.content) if isinstance(self.content, bytes) else None

    def symbol(self, entry: str, dialect: str) -> str:
        """What a driver must look up for the kernel that a source in `dialect` calls `entry`."""
        return (symbol_of(entry, dialect, self.content) if isinstance(self.content, bytes) else None) or entry

    def lacks(self, source: Source) -> bool:
        """Whether it is plainly without the kernel."""
        return self.kernels is not None and self.symbol(source.entry, source.dialect) not in self.kernels


@dataclass(frozen=True)
class Built:
    """A kernel, and what came of building it."""

    source: Source
    module: Module | Failure
    together: tuple[Source, ...]  # all that the module holds
    written: Source | None = None  # a user's own source, where `source` is its renamed copy in a batch

    @cached_property
    def symbol(self) -> str:
        """The kernel's, in its module."""
        entry = self.source.entry
        return self.module.symbol(entry, self.source.dialect) if isinstance(self.module, Module) else entry

    @property
    def facts(self) -> KernelFacts:
        """Empty if it did not compile."""
        return self.module.facts.get(self.symbol, {}) if isinstance(self.module, Module) else {}
