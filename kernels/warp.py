"""The kernels of the warp suite, and the teams of lanes that they run in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.template import Template
from lanewise.kernels.types import S32, Type
from lanewise.model.arguments import Argument, Array
from lanewise.model.capabilities import Needs
from lanewise.oracles.lanes import ABSENT, as_mask

SIZES = (4, 8, 16, 32, 64)
WIDTHS = (1, 2, 4, 8, 16, 32, 64)
SHUFFLES = ("idx", "up", "down", "xor")
# Which lanes call an operation together; templates/warp/teams.j2 has each as a kernel's text.
#   full       all, under a constant mask
#   sparse     an irregular few, under a constant mask
#   runtime    those of a mask that is read from memory
#   divergent  both sides of a branch, each under its own half of a ballot
#   matchN     all, in teams of N threads whose masks come from match_any
LANES = ("full", "sparse", "runtime", "divergent", "match12", "match16")
SUB_GROUPS = 3  # in a group
_SPARSE = 0xA4C1_7309_9D2C_568D


def shuffle(
    op: str, type: Type, size: int, width: int | None = None, lanes: str = "full", constant: int | None = None
) -> Template:
    """One shuffle, whose operand comes from memory unless it is `constant`."""
    return _kernel("shuffle", size, lanes, {"shuffle"}, op=op, type=type, width=width or size, constant=constant)


def shuffle_constants(op: str, type: Type, size: int, width: int) -> Template:
    """A shuffle for each operand below `size`, all known to the compiler."""
    return _kernel("shuffle_constants", size, "full", {"shuffle"}, op=op, type=type, width=width, cost=1 + size // 8)


def vote(op: str, size: int, lanes: str) -> Template:
    """A ballot, any or all within each team of lanes."""
    return _kernel("vote", size, lanes, {"ballot" if op == "ballot" else "vote"}, op=op)


def active_mask(size: int, lanes: str) -> Template:
    """Each lane reports which lanes are running with it."""
    return _kernel("active_mask", size, lanes, {"ballot"})


def numbering(size: int) -> Template:
    """Each thread reports its sub-group and its lane."""
    return _kernel("numbering", size, "full", set())


def lane_mask(which: str, size: int) -> Template:
    """Each lane reports the mask of the lanes below, at or above it."""
    return _kernel("lane_mask", size, "full", set(), which=which)


def match_any(type: Type, size: int, lanes: str) -> Template:
    """Each lane finds the lanes of its team that hold the same value."""
    return _kernel("match_any", size, lanes, {"shuffle"}, type=type)


def match_all(type: Type, size: int, lanes: str) -> Template:
    """Each team finds whether all its lanes hold the same value."""
    return _kernel("match_all", size, lanes, {"shuffle"}, type=type)


def combine(op: str, type: Type, size: int, lanes: str, form: str = "reduce") -> Template:
    """A reduction or a scan within each team of lanes."""
    return _kernel("combine", size, lanes, {"shuffle"}, op=op, form=form, type=type)


def _kernel(template: str, size: int, lanes: str, features: set[str], **parameters: Any) -> Template:
    if lanes == "divergent" or lanes.startswith("match"):
        features |= {"ballot", "shuffle"}
    types = parameters["type"].gates if "type" in parameters else frozenset()
    needs = Needs(sub_group_size=size, group_size=SUB_GROUPS * size, types=types, features=frozenset(features))
    return Template(
        f"warp/{template}", needs, size=size, lanes=lanes, sparse_mask=sparse_mask(size), team_type=S32, **parameters
    )


def sparse_mask(size: int) -> int:
    """A fixed, irregular set of lanes that includes the last."""
    return _SPARSE % (1 << size) | 1 << size - 1


def shuffles_clamp(device: Device) -> bool:
    """Whether a shuffle from beyond the sub-group is defined, as the lane's own value."""
    return "opencl" not in device._capabilities.dialects


def keeps_lanes_together(device: Device) -> bool:
    """Whether all the lanes that take a branch are active together. CUDA lets them run apart."""
    return device._capabilities.backend != "cuda"


@dataclass(frozen=True)
class Grid:
    """A launch of several groups of several sub-groups. Arrays for it have the shape (group, sub-group, lane)."""

    masks: Array  # for each sub-group, where the kernel reads them
    teams: Array  # as lanewise.oracles.lanes takes them

    @classmethod
    def of(cls, rng: np.random.Generator, size: int, lanes: str = "full", sub_groups: int = 24) -> "Grid":
        """A grid with at least that many sub-groups."""
        groups = max(2, -(-sub_groups // SUB_GROUPS))
        shape, lane = (groups, SUB_GROUPS, size), np.arange(size)
        chosen = rng.random(shape) < rng.uniform(0.2, 0.9, (groups, SUB_GROUPS, 1))
        chosen[0] = [lane < 0, lane >= 0, lane == size - 1]
        chosen[1] = [lane < size // 2, lane >= size // 2, lane % 2 == 1]
        teams: Any = 0
        if lanes == "sparse":
            teams = [0 if sparse_mask(size) >> each & 1 else ABSENT for each in range(size)]
        elif lanes == "runtime":
            teams = np.where(chosen, 0, ABSENT)
        elif lanes == "divergent":
            teams = chosen.astype(int)
        elif lanes.startswith("match"):
            teams = np.arange(SUB_GROUPS * size).reshape(SUB_GROUPS, size) // int(lanes.removeprefix("match"))
        return cls(as_mask(chosen), np.broadcast_to(teams, shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.teams.shape

    def launch(self, device: Device, kernel: Template, *arguments: Argument) -> tuple[Array, ...]:
        groups, sub_groups, size = self.shape
        return device.launch(kernel, *arguments, groups=groups, threads=sub_groups * size)
