"""The opcodes of Intel's GPUs, from the model of each Xe ISA in Intel's own assembler, IGA.

Each opcode is a family. All that reaches memory is a `send`, so block IO and atomics are not told apart.
"""

from functools import cache

from lanewise.isa.families import Family, InstructionSet

_NAMES = {"dg2": "Xe-HPG", "pvc": "Xe-HPC", "bmg": "Xe2", "lnl": "Xe2", "ptl": "Xe3"}
_SECTIONS = {
    "arithmetic": "add add3 addc avg dp4a frc mac mach macl mad madm math mul rndd rnde rndu rndz srnd subb",
    "logic and bits": "and asr bfe bfi1 bfi2 bfn bfrev cbit fbh fbl lzd not or rol ror shl shr xor",
    "moves and comparisons": "cmp cmpn csel mov movi sel",
    "matrix": "dpas dpasw",
    "control flow": "brc brd break call calla cont else endif goto halt if jmpi join nop ret while",
    "messages": "send sendc sync",
}
_LACKING = {"Xe-HPG": ("macl", "srnd"), "Xe-HPC": ("dpasw",), "Xe2": ("dpasw",), "Xe3": ("dpasw", "brc", "brd")}


@cache
def instruction_set(arch: str) -> InstructionSet | None:
    """Of a chip that `lanewise build` has as a target. No other's machine code is ever read."""
    if arch not in _NAMES:
        return None
    listed = (Family(name, section) for section, names in _SECTIONS.items() for name in names.split())
    families = tuple(family for family in listed if family.name not in _LACKING[_NAMES[arch]])
    return InstructionSet(f"Intel's {_NAMES[arch]} ISA", families, ("matrix",))


def family_of(opcode: str) -> str:
    """`math` for `math.sin`."""
    return opcode.partition(" ")[0].partition(".")[0]
