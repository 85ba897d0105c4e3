"""Which instruction set a target has, and the families in its machine code."""

from collections.abc import Iterable

from lanewise.isa import amd, intel, ptx
from lanewise.isa.families import InstructionSet
from lanewise.model.architectures import NVIDIA


def arch_of(target: str) -> str:
    """What its kernels are built for: sm_80 for cuda/sm_80-on-sm_90, and gfx942 for hip/gfx942-on-sim."""
    return target.partition("/")[2].partition("-on-")[0]


def instruction_set(arch: str) -> InstructionSet | None:
    """None for a CPU, and for a chip that no table knows."""
    return ptx.instruction_set(arch) if arch in NVIDIA else machine_instruction_set(arch)


def machine_instruction_set(arch: str) -> InstructionSet | None:
    """Only where the vendor documents the machine code itself. NVIDIA documents PTX."""
    return amd.instruction_set(arch) or intel.instruction_set(arch)


def families_of(opcodes: Iterable[str], arch: str) -> frozenset[str]:
    """Of a disassembly. An opcode that the vendor's document lacks is left out."""
    if isa := amd.instruction_set(arch):
        return isa.names.intersection(amd.family_of(opcode, arch) for opcode in opcodes)
    isa = intel.instruction_set(arch)
    return isa.names.intersection(map(intel.family_of, opcodes)) if isa else frozenset()
