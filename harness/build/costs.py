"""What each kernel of a module costs, from the binary and the assembler's report. docs/gating.md has the meanings."""

import re
import struct
from collections.abc import Iterator

from lanewise.model.artifact import Cost
from lanewise.support import elf_tables
from lanewise.support.elf_tables import Section

_CODE = ".text."  # before a function's name, in a cubin and in Intel's zebin
# A cubin's .nv.info is a list of attributes. One of format 4 is followed by as many bytes as its head says.
_ATTRIBUTE, _SIZED = struct.Struct("<BBH"), 4
_OF_FUNCTION = struct.Struct("<II")  # its symbol, and the value
_NVIDIA = {0x2F: "registers", 0x12: "stack_bytes"}  # EIATTR_REGCOUNT and EIATTR_MIN_STACK_SIZE
_UNBOUNDED = 0xFFFF_FFFF  # the stack of a recursive kernel
_SPILLS = re.compile(r"Function properties for (\S+)\n.*?(\d+) bytes spill stores")
_AMD = {
    "registers": ".vgpr_count",
    "stack_bytes": ".private_segment_fixed_size",
    "shared_bytes": ".group_segment_fixed_size",
}
_INTEL = {
    "registers": "grf_count",
    "spill_bytes": "spill_size",
    "stack_bytes": "private_size",
    "shared_bytes": "slm_size",
}


def costs_in(module: bytes, report: str = "") -> dict[str, Cost]:
    """By symbol. `report` is what `ptxas -v` printed. Empty for a module that holds no GPU's machine code."""
    if (machine := elf_tables.machine(module)) is None:
        return {}
    try:
        sections = elf_tables.sections(module)
        if machine == elf_tables.EM_AMDGPU:
            return dict(_of_amd(sections, module))
        named = {section.name: section for section in sections}
        return dict(_of_nvidia(named, report) if machine == elf_tables.EM_CUDA else _of_intel(named))
    except elf_tables.DAMAGE:  # whether it loads is for the driver to say
        return {}


def _of_nvidia(sections: dict[str, Section], report: str) -> Iterator[tuple[str, Cost]]:
    code = {name.removeprefix(_CODE): each for name, each in sections.items() if name.startswith(_CODE)}
    attributes = _attributes(sections[".nv.info"].data)
    reported = dict(piece.split("'", 1) for piece in report.split("Compiling entry function '")[1:])
    for name, section in code.items():
        cost = attributes.get(section.info & 0xFF_FFFF, {}) | {"code_bytes": len(section.data)}
        if lines := reported.get(name):
            # A function with a section of its own is no part of the kernel that the report has just named.
            spills = (int(size) for each, size in _SPILLS.findall(lines) if each == name or each not in code)
            shared = re.search(r"Used .*?(\d+) bytes smem", lines)
            cost |= {"spill_bytes": sum(spills), "shared_bytes": int(shared[1]) if shared else 0}
        elif cost.get("stack_bytes") == 0:
            cost["spill_bytes"] = 0
        yield name, cost


def _attributes(data: bytes) -> dict[int, Cost]:
    """By the index of the function's symbol."""
    found: dict[int, Cost] = {}
    at = 0
    while at < len(data):
        form, attribute, size = _ATTRIBUTE.unpack_from(data, at)
        at += _ATTRIBUTE.size
        if form == _SIZED and attribute in _NVIDIA:
            symbol, value = _OF_FUNCTION.unpack_from(data, at)
            if value != _UNBOUNDED:
                found.setdefault(symbol, {})[_NVIDIA[attribute]] = value
        at += size * (form == _SIZED)
    return found


def _of_amd(sections: list[Section], module: bytes) -> Iterator[tuple[str, Cost]]:
    from lanewise.support import amd_metadata  # only here, since pyelftools is slow to import

    sizes = {symbol.name: symbol.size for symbol in elf_tables.symbols(sections, elf_tables.SHT_DYNSYM)}
    for name, kernel in amd_metadata.kernels(module).items():
        cost = {key: kernel[field] for key, field in _AMD.items()}
        if kernel.get(".uses_dynamic_stack"):
            del cost["stack_bytes"]
        spilled = kernel.get(".vgpr_spill_count", 0) + kernel.get(".sgpr_spill_count", 0)
        yield name, cost | {"spill_bytes": 4 * spilled, "code_bytes": sizes[name]}


def _of_intel(sections: dict[str, Section]) -> Iterator[tuple[str, Cost]]:
    """A zebin describes its kernels in YAML, and leaves out what is 0."""
    kernels = re.split(r"(?m)^\w+:", sections[".ze_info"].data.decode().partition("\nkernels:")[2])[0]
    for entry in re.split(r"(?m)^  - name: *", kernels)[1:]:
        name, fields = entry.split()[0].strip("'"), dict(re.findall(r"(?m)^ {6}(\w+): +(\d+)$", entry))
        cost = {key: int(fields.get(field, 0)) for key, field in _INTEL.items()}
        yield name, cost | {"code_bytes": len(sections[_CODE + name].data)}
