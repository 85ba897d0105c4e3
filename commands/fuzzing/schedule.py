"""The dialect, the sub-group size and the optimisation level that each program's number stands for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lanewise.kernels.fuzz.generate import Flavour
from lanewise.kernels.fuzz.known import LEVELS
from lanewise.kernels.template import NUMBERED_LEVELS, level_flags
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import State, Unavailable, UsageError, unknown
from lanewise.model.kernel import C_DIALECTS
from lanewise.model.stages import PTX

DEFAULT = "default"
_SPELLINGS = {level.lower(): level for level in LEVELS} | {level[1]: level for level in NUMBERED_LEVELS}
_SPELLINGS |= {"off": "O0", "low": "O1"}
_SAME_AS_DEFAULT = {"cuda": "O3", "hip": "O3", "host": "O1"}
_SETS_A_LEVEL = re.compile(r"(^|[=,\s])(-O[0-3sz]?|--opt-level|-G|--device-debug|-cl-opt-disable)($|[=,\s])")


def batch_size(dialect: str | None) -> int:
    """How many programs of one flavour and level go into one module. An assembler takes far less time for each."""
    return 128 if dialect == PTX else 32


@dataclass(frozen=True)
class Schedule:
    """Batches take the flavours in turn, and each round of those takes the next level."""

    flavours: tuple[Flavour, ...]
    levels: tuple[str, ...]
    batch: int

    @classmethod
    def of(cls, name: str, device: Capabilities, dialect: str | None, levels: Sequence[str]) -> "Schedule":
        """With no `levels`, five rounds in eight have the default. Raises Unavailable if the device cannot serve."""
        offered = [each for each in device.dialects if each in (*C_DIALECTS, PTX)]
        if not (offered and device.sub_group_sizes):
            cause = f"{name} cannot run CUDA, HIP or OpenCL source with a known sub-group size"
            raise Unavailable(State.NO_DEVICE, cause, "choose another --device")
        if dialect not in (None, *offered):
            raise no_such_dialect(name, str(dialect), device)
        if lacking := [level for level in levels if level not in levels_of(device)]:
            who = "the driver's assembler" if device.assembler else name
            cause = f"{who} has no level {lacking[0]}"
            raise Unavailable(State.NO_DEVICE, cause, f"give --level {' or '.join(levels_of(device))}")
        dialects = [dialect] if dialect else offered
        flavours = tuple(Flavour(each, size) for each in dialects for size in device.sub_group_sizes)
        return cls(flavours, tuple(levels) or _mixed(device), batch_size(dialect))

    def flavour(self, number: int) -> Flavour:
        """Of the program with that number."""
        return self.flavours[number // self.batch % len(self.flavours)]

    def level(self, number: int) -> str:
        """Of the program with that number."""
        return self.levels[number // self.batch // len(self.flavours) % len(self.levels)]


def no_such_dialect(name: str, dialect: str, device: Capabilities) -> Unavailable:
    """The error for a dialect that the device does not take, with those that it does."""
    offered = [each for each in device.dialects if each in C_DIALECTS] + [PTX] * (device.backend == "cuda")
    fix = f"use --dialect {' or '.join(offered)}, or choose another device" if offered else "choose another device"
    fix += "; --target sm_90 builds PTX with no GPU" * (dialect == PTX)
    return Unavailable(State.NO_DEVICE, f"{name} cannot run programs in the dialect {dialect}", fix)


def levels_of(device: Capabilities) -> list[str]:
    """Those that its compiler has."""
    return [DEFAULT, *(level for level in NUMBERED_LEVELS if level_flags(level, device))]


def named_levels(typed: Iterable[str], compiler_options: Iterable[str]) -> tuple[str, ...]:
    """What `--level` asks for. An option that sets a level would overrule any but the default."""
    levels = []
    for word in (word.strip() for each in typed for word in each.split(",")):
        if not (level := _SPELLINGS.get(word.lower().removeprefix("-"))):
            raise unknown("optimisation level", word, LEVELS)
        levels.append(level)
    if option := next(filter(_SETS_A_LEVEL.search, compiler_options), None):
        if set(levels) - {DEFAULT}:
            raise UsageError(f"--level cannot be used with --compiler-option={option}, which would override it")
        return (DEFAULT,)
    return tuple(dict.fromkeys(levels))


def _mixed(device: Capabilities) -> tuple[str, ...]:
    others = [level for level in levels_of(device)[1:] if level != _SAME_AS_DEFAULT.get(device.backend)]
    first, second, third = [*others, DEFAULT, DEFAULT, DEFAULT][:3]
    return DEFAULT, DEFAULT, first, DEFAULT, second, DEFAULT, third, DEFAULT
