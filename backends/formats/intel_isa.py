"""Reads what ocloc makes: the opcodes in a disassembly, and the symbols that a binary lacks."""

import re
import struct
from pathlib import Path

from lanewise.model.stages import Listing

# A predicate, the opcode, how many lanes it runs on, and the operands. A few, such as `sync`, have no lanes.
_INSTRUCTION = re.compile(r"^(?:\([^)\n]*\))?[ \t]+([a-z][\w.]*)(?:[ \t]+\((\d+)\|M\d+\))?(.*)", re.MULTILINE)
_TYPE = re.compile(r":([a-z]\w*)")
# A send's destination, and its message, which the disassembler spells out only in a comment. Cache hints follow it.
_BLOCK_2D = re.compile(r"\s*(\S+).*//.*; ((?:load|store)_block2d\.\w+\.\w+\.\w+)")
# Of ELF64: a section's type, offset, size and link, and a symbol's name and section.
_SECTION, _SYMBOL = struct.Struct("<4xI16xQQI20x"), struct.Struct("<I2xH16x")
_SYMBOL_TABLE = 2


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
    start, count = struct.unpack_from("<Q12xH", elf, 0x28)
    sections = list(_SECTION.iter_unpack(elf[start : start + count * _SECTION.size]))
    names = []
    for kind, offset, size, link in sections:
        if kind == _SYMBOL_TABLE:
            strings = elf[sections[link][1] :]
            symbols = _SYMBOL.iter_unpack(elf[offset : offset + size])
            names += [strings[at : strings.index(0, at)].decode() for at, section in symbols if at and not section]
    return [name for name in names if not name.lstrip("_").startswith("INTEL_")]
