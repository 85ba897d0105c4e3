"""A row gives an opcode its meaning: the types of its operands, and a function of their values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from lanewise.backends.simulator.values import Type, type_named

Table = dict[str, "Row"]


@dataclass(frozen=True)
class Row:
    """One instruction of an ALU. A vector row's function takes and gives arrays, and a scalar row's, integers."""

    sources: tuple[Type, ...]
    results: tuple[Type, ...]
    function: Callable[..., Any]
    unwritten: tuple[str, ...] = ()  # the last sources, which the text omits: "result", "vcc", "scc", or "lower" lanes
    scc: str = ""  # what sets it: "nonzero", "overflow", or "given" as one more result
    error: int = 0  # the ULPs by which the ISA lets the result be off. The function then gives the true value.
    flushes: bool | None = None  # whatever the mode: True if all subnormals count as zero, False if no input does
    # Another meaning, where the guides, LLVM and AMD's measurements disagree. A biased launch follows it, so that a
    # result which depends on the difference is never judged exactly.
    rival: Callable[..., Any] | None = None


def rows(names: str, signature: str, function: Callable[..., Any], each: str = "T", **traits: Any) -> Table:
    """Rows for the opcodes in `names`, with a signature such as "u32 u32 -> u32 mask".

    T in a name or in the signature stands for `each` of some types in turn.
    """

    def one_by_one() -> Iterator[tuple[str, Row]]:
        for type in each.split():
            sides = signature.replace("T", type).split("->")
            sources, results = (tuple(map(type_named, side.split())) for side in sides)
            for name in names.replace("T", type).split():
                yield name, Row(sources, results, function, **traits)

    return dict(one_by_one())
