"""Parses one line of LLVM's disassembly. See LLVM's "AMDGPU Instruction Syntax" and its pages on operands."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from typing import Any

from lanewise.backends.simulator.faults import Unsupported

# Places among the scalar registers. SCC is kept with them.
FLAT_SCRATCH, VCC, TTMP, M0, EXEC, SCC = 102, 106, 108, 124, 126, 128
ACCUMULATORS = 256  # where a0 lies among the vector registers
# The flat addresses at which shared and private memory appear.
SHARED_APERTURE, PRIVATE_APERTURE = 1 << 40, 2 << 40

_WORD = r"(?:[^\s,(\[]|\([^)]*\)|\[[^\]]*\])+"
_STATEMENT = re.compile(rf"(\w+?)(?:_e32|_e64)?(_sdwa|_dpp)?(?:\s+((?:{_WORD}, )*{_WORD})(.*))?")
_REGISTER = re.compile(r"(v|a|s|ttmp)(?:(\d+)(?:\.([lh]))?|\[(\d+):(\d+)\])")
_INTEGER = re.compile(r"-?(0x[0-9a-f]+|\d+)")
_WRAPPERS = (
    (re.compile(r"-([a-z|].*)|neg\((.*)\)"), "negated"),
    (re.compile(r"\|(.*)\|"), "absolute"),
    (re.compile(r"sext\((.*)\)"), "sign_extended"),
)


class Place(Enum):
    """Where an operand's value is."""

    VECTOR = auto()
    SCALAR = auto()
    INLINE = auto()  # a small integer or a common float, which has a code of its own
    LITERAL = auto()  # 32 bits that follow the instruction
    NOWHERE = auto()  # null or off: it reads as zero, and takes no result


@dataclass(frozen=True)
class Operand:
    """Registers or a constant, with the modifiers that are written around them."""

    place: Place
    first: int = 0
    count: int = 1
    value: int | float = 0
    high: bool = False  # the upper half of a register
    negated: bool = False
    absolute: bool = False
    sign_extended: bool = False

    @property
    def modified(self) -> bool:
        return self.negated or self.absolute or self.sign_extended

    def part(self, index: int, count: int = 1) -> "Operand":
        """Some of its registers."""
        return replace(self, first=self.first + index, count=count)


_NAMED = {
    "off": Operand(Place.NOWHERE),
    "null": Operand(Place.NOWHERE),
    "m0": Operand(Place.SCALAR, M0),
    "src_scc": Operand(Place.SCALAR, SCC),
    "src_shared_base": Operand(Place.INLINE, value=SHARED_APERTURE),
    "src_private_base": Operand(Place.INLINE, value=PRIVATE_APERTURE),
    **{
        name + suffix: Operand(Place.SCALAR, first + skip, count)
        for name, first in (("vcc", VCC), ("exec", EXEC), ("flat_scratch", FLAT_SCRATCH))
        for suffix, skip, count in (("", 0, 2), ("_lo", 0, 1), ("_hi", 1, 1))
    },
}


@cache
def operand(word: str) -> Operand:
    """Raises Unsupported for a register that the simulator does not have."""
    if word in _NAMED:
        return _NAMED[word]
    if found := _REGISTER.fullmatch(word):
        file, only, half, first, last = found.groups()
        place = Place.VECTOR if file in "va" else Place.SCALAR
        start = {"a": ACCUMULATORS, "ttmp": TTMP}.get(file, 0) + int(only or first)
        return Operand(place, start, 1 if only else int(last) - int(first) + 1, high=half == "h")
    if _INTEGER.fullmatch(word):
        return Operand(Place.LITERAL if "x" in word else Place.INLINE, value=int(word, 0))
    if re.fullmatch(r"-?\d+\.\d+", word):
        return Operand(Place.INLINE, value=float(word))
    if found := re.fullmatch(r"lit\((-?\w+)\)", word):
        return Operand(Place.LITERAL, value=int(found[1], 0))
    for pattern, modifier in _WRAPPERS:
        if found := pattern.fullmatch(word):
            flags: dict[str, Any] = {modifier: True}
            return replace(operand(found[found.lastindex or 0]), **flags)
    raise Unsupported(f"the operand {word}")


class Statement:
    """An instruction's words. Whoever gives it a meaning takes each modifier that it honours."""

    def __init__(self, text: str) -> None:
        if not (found := _STATEMENT.fullmatch(text)):
            raise Unsupported("this syntax")
        self.opcode: str = found[1]
        self.sdwa, self.dpp = found[2] == "_sdwa", found[2] == "_dpp"
        self.words: list[str] = re.findall(_WORD, found[3] or "")
        self.modifiers: dict[str, Any] = dict(map(_modifier, re.findall(_WORD, found[4] or "")))

    @property
    def operands(self) -> list[Operand]:
        return [operand(word) for word in self.words]

    def take(self, modifier: str, default: Any = 0) -> Any:
        """Its value: 1 for a bare name, a number, a tuple of numbers, or text."""
        return self.modifiers.pop(modifier, default)

    def require_all_taken(self) -> None:
        """A modifier that was ignored could change the result."""
        if self.modifiers:
            raise Unsupported(f"the modifier {next(iter(self.modifiers))}")


def _modifier(word: str) -> tuple[str, Any]:
    name, colon, value = word.partition(":")
    if re.fullmatch(r"\[[\d,]+\]", value):
        return name, tuple(map(int, value[1:-1].split(",")))
    return name, int(value, 0) if _INTEGER.fullmatch(value) else value if colon else 1
