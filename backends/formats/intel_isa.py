"""Reads what ocloc makes: the opcodes in a disassembly, and the symbols that a binary lacks."""

import re
from pathlib import Path

from lanewise.model.stages import Listing
from lanewise.support import elf_tables

# A predicate, the opcode, how many lanes it runs on, and the operands. A few, such as `sync`, have no lanes.
_INSTRUCTION = re.compile(r"^(?:\([^)\n]*\))?[ \t]+([a-z][\w.]*)(?:[ \t]+\((\d+)\|M\d+\))?(.*)", re.MULTILINE)
_TYPE = re.compile(r":([a-z]\w*)")
# A send's destination, and its message, which the disassembler spells out only in a comment. Cache hints follow it.
_BLOCK_2D = re.compile(r"\s*(\S+).*//.*; ((?:load|store)_block2d\.\w+\.\w+\.\w+)")


def read_dump(folder: Path) -> Listing:
    """A kernel's file is `NAME_KernelHeap.asm`, or in the later binary format `.text.NAME.asm`."""
    return {
        file.stem.removeprefix(".text.").removesuffix("_KernelHeap"): found
        for file in folder.glob("*.asm")
        if (found := opcodes(file.read_text(errors="replace")))
    }


def opcodes(assembly: str) -> frozenset[str]:
    """A dpas keeps its lanes and its operands' types, and a send of 2D block IO is also listed by its message."""
    found = set()
    for opcode, lanes, operands in _INSTRUCTION.findall(assembly):
        found.add(f"{opcode} ({lanes}) {' '.join(_TYPE.findall(operands))}" if opcode.startswith("dpas") else opcode)
        if opcode.startswith("send") and (send := _BLOCK_2D.match(operands)):
            destination, message = send.groups()
            is_prefetch = destination == "null" and message.startswith("load")
            found.add(message + " to null" * is_prefetch)
    return frozenset(found)


def undefined_symbols(elf: bytes) -> list[str]:
    """Without those that the driver supplies when it loads a module."""
    symbols = elf_tables.symbols(elf_tables.sections(elf), elf_tables.SHT_SYMTAB)
    return [each.name for each in symbols if not each.section and not each.name.lstrip("_").startswith("INTEL_")]
