"""The records that every vendor's table is made of."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Family:
    """One instruction of a vendor's document, in all its types and with all its modifiers."""

    name: str  # its mnemonic
    section: str  # the part of the document that has it
    apart: bool = False  # whether it is for textures, surfaces or graphics, and so is left out of the totals
    aborts: bool = False  # whether it stops the launch, so that a kernel which ran to its end has not executed it


@dataclass(frozen=True)
class InstructionSet:
    """The families that one architecture has, in the order of the document."""

    document: str
    families: tuple[Family, ...]
    notable: tuple[str, ...] = ()  # the sections that a one-line summary names first where they have no case

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(family.name for family in self.families)
