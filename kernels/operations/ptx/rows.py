"""How a row of the PTX table is written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from lanewise.kernels.operations.arithmetic import Meaning
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import F32, F64, PRED, S16, S32, S64, U16, U32, U64, Type
from lanewise.model.capabilities import Needs

INTEGERS = (S16, U16, S32, U32, S64, U64)
SIGNED = (S16, S32, S64)
WORDS = (S32, U32, S64, U64)
BITS = {"b16": U16, "b32": U32, "b64": U64}
UNSIGNED = {16: U16, 32: U32, 64: U64}
# Every type that an instruction can move without looking at it, by its name in PTX.
MOVABLE = BITS | {type.name: type for type in (*INTEGERS, F32, F64)}
EVERY_PLACE = (0, 1, 2, 3)

Since = tuple[int, float]  # the least architecture and version of the PTX ISA, as (90, 8.0)
ALWAYS: Since = (0, 0)  # as old as any architecture that Lanewise knows


@dataclass(frozen=True)
class Theme:
    """Makes the rows of one group of instructions, which one chapter of the PTX ISA defines."""

    group: str
    chapter: str

    def __call__(
        self,
        name: str,
        operands: tuple[Type, ...],
        result: Type,
        meaning: Meaning,
        text: str = "",
        *,
        since: Since = ALWAYS,
        registers_only: Sequence[int] = (),
        section: str = "",
    ) -> Operation:
        """With no `text`, the row is the instruction `name` alone. What `meaning` gives is wrapped to `result`."""
        dtype = result.dtype
        return Operation(
            f"ptx.{name}",
            operands,
            result,
            lambda *values: meaning(*values).astype(dtype, copy=False),
            {"ptx": text or plain(name, len(operands))},
            needs=_needs(since),
            registers_only=tuple([at for at, type in enumerate(operands) if type is PRED or at in registers_only]),
            group=self.group,
            section=f"{self.chapter}: {section or name.partition('.')[0]}",
        )


def plain(instruction: str, count: int) -> str:
    """The instruction with its result and `count` operands."""
    return f"{instruction} {'R, A, B, C, D'[: 1 + 3 * count]};"


def block(*lines: str, **scratch: str) -> str:
    """Lines with registers of their own, as `b32="_t, _u"`. No name of a program's starts with an underscore."""
    return " ".join(["{", *(f".reg .{type} {names};" for type, names in scratch.items()), *lines, "}"])


def latest(requirements: Iterable[Since]) -> Since:
    """What meets them all."""
    architectures, versions = zip(*requirements, strict=True)
    return max(architectures), max(versions)


@cache
def _needs(since: Since) -> Needs:
    sm, version = since
    return Needs(backends=("cuda",), min_arch=f"sm_{sm}" if sm else None, ptx=f"{version:.1f}" if version else None)
