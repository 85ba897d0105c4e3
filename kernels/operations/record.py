"""An operation: how each dialect spells it, and what it means. Each is defined for every value of its operands."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, cached_property

from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import Type
from lanewise.model.arguments import Array
from lanewise.model.capabilities import Needs


class Scope(IntEnum):
    """Who is sure to reach a place together; and so, who has to reach an operation."""

    THREAD = 0
    MASK = 1  # the lanes of a known mask
    GROUP = 2


@dataclass(frozen=True, eq=False, repr=False)
class Operation:
    """A row of the table of operations."""

    name: str  # its family, a dot, and what tells it from its kin
    operands: tuple[Type, ...]
    result: Type
    # From an array for each operand. Beyond Scope.THREAD, the lanes' teams come first.
    meaning: Callable[..., Array]
    # By dialect, an expression of A, B, C and D. Empty for one that templates/fuzz/ spells as statements.
    # In PTX, instructions that read A, B, C and D and write R, which is never the register of an operand.
    spellings: Mapping[str, str]
    scope: Scope = Scope.THREAD
    through: Type | None = None  # a type that its text needs besides
    needs: Needs = field(default_factory=Needs)
    atom: Atom | None = None
    # Only for PTX:
    registers_only: tuple[int, ...] = ()  # the places of the operands that cannot be immediates
    group: str = ""  # the theme that it shares with related instructions, as "bits"
    section: str = ""  # the title of the section of the PTX ISA that defines it

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def family(self) -> str:
        """As "add", or "ptx.add"."""
        return ".".join(self.name.split(".")[: 2 if self.name.startswith("ptx.") else 1])

    @cached_property
    def types(self) -> frozenset[Type]:
        return frozenset(filter(None, [*self.operands, self.result, self.through]))

    def spell(self, dialect: str, operands: Sequence[str], result: str = "R") -> str:
        """Its text, with these operands. Only PTX names the `result`."""
        return _as_format(self.spellings[dialect]).format(*operands, R=result)


@cache
def _as_format(spelling: str) -> str:
    fields = {"{": "{{", "}": "}}", "A": "{0}", "B": "{1}", "C": "{2}", "D": "{3}", "R": "{R}"}
    return re.sub(r"[{}]|\b[A-DR]\b", lambda found: fields[found[0]], spelling)


def spelt(every: str | None = None, /, **own: str | None) -> dict[str, str]:
    """`every` serves the dialects that have no spelling of their own, and `cpp` both CUDA and HIP. None leaves out."""
    cpp = own.pop("cpp", every)
    spellings = {"cuda": cpp, "hip": cpp, "opencl": every} | own
    return {dialect: text for dialect, text in spellings.items() if text is not None}
