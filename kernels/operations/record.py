"""An operation: how each dialect spells it, and what it means. Each is defined for every value of its operands."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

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
    name: str  # its family, a dot, and what tells it from its kin
    operands: tuple[Type, ...]
    result: Type
    # From an array for each operand. Beyond Scope.THREAD, the lanes' teams come first.
    meaning: Callable[..., Array]
    # By dialect, an expression of A, B, C and D. Empty for one that templates/fuzz/ spells as statements.
    spellings: Mapping[str, str]
    scope: Scope = Scope.THREAD
    through: Type | None = None  # a type that its text needs besides
    needs: Needs = field(default_factory=Needs)
    atom: Atom | None = None

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def family(self) -> str:
        return self.name.partition(".")[0]

    @cached_property
    def types(self) -> frozenset[Type]:
        return frozenset(filter(None, [*self.operands, self.result, self.through]))

    def spell(self, dialect: str, operands: list[str]) -> str:
        return re.sub(r"\b[A-D]\b", lambda letter: operands["ABCD".index(letter[0])], self.spellings[dialect])


def spelt(every: str | None = None, /, **own: str | None) -> dict[str, str]:
    """`every` serves the dialects that have no spelling of their own, and `cpp` both CUDA and HIP. None leaves out."""
    cpp = own.pop("cpp", every)
    spellings = {"cuda": cpp, "hip": cpp, "opencl": every} | own
    return {dialect: text for dialect, text in spellings.items() if text is not None}
