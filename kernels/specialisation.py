"""Kernels for the instructions with which Hopper's warps and grids divide their work."""

from lanewise.kernels.template import Template
from lanewise.model.capabilities import Needs
from lanewise.model.kernel import Opcode

_REGISTERS = 3 * 168  # of a thread in each of the three warpgroups


def elect(lanes: str) -> Template:
    """The mask is a constant where `lanes` is `full`, and else each lane reads its own."""
    return Template("warp/elect", Needs(min_arch="sm_90", sub_group_size=32, ptx="8.0"), constant=lanes == "full")


def register_counts(fewer: int) -> Template:
    """One warpgroup goes down to `fewer` registers. Two share the rest, and keep `live` values in them."""
    more = (_REGISTERS - fewer) // 2
    return Template(
        "composed/register_counts",
        Needs(min_arch="sm_90a", sub_group_size=32, group_size=384, ptx="8.0"),
        cost=4,
        opcode=lambda device: Opcode(r"USETMAXREG\..*"),
        fewer=fewer,
        more=more,
        live=more - 16,
    )


def grid_dependency(action: str) -> Template:
    """Most threads pass a `griddepcontrol`, and then each group reverses its 128 values."""
    opcode = Opcode({"wait": "ACQBULK", "launch_dependents": "PREEXIT"}[action])
    needs = Needs(min_arch="sm_90", sub_group_size=32, ptx="7.8")
    return Template("memory/grid_dependency", needs, opcode=lambda device: opcode, action=action)
