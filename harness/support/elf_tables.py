"""The sections and symbols of a 64-bit little-endian ELF file in memory.

Every new module is read with this. pyelftools takes 80 ms to import, and can take as long as ptxas to list the sections
of a cubin. A damaged file raises one of `DAMAGE`.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

EM_CUDA, EM_AMDGPU = 190, 224
SHT_SYMTAB, SHT_NOTE, SHT_DYNSYM = 2, 7, 11
DAMAGE = (struct.error, LookupError, ValueError)

_IDENTITY = b"\x7fELF\x02\x01"
_TABLE = struct.Struct("<40xQ12xHH")  # e_shoff, e_shnum and e_shstrndx
_SECTION = struct.Struct("<II8xQQQII16x")
_SYMBOL = struct.Struct("<IBBHQQ")
_SHN_XINDEX = 0xFFFF


class Section(NamedTuple):
    """The fields of a section's header, and its bytes in the file."""

    name: str
    type: int
    address: int
    link: int
    info: int
    data: bytes


class Symbol(NamedTuple):
    """`section` is an index, and is 0 for an undefined symbol."""

    name: str
    section: int
    value: int
    size: int
    type: int
    other: int
    number: int  # its index in its table


def machine(module: bytes) -> int | None:
    """Its `e_machine`, or None if it is not a file of this kind."""
    return int.from_bytes(module[18:20], "little") if module.startswith(_IDENTITY) else None


def sections(module: bytes) -> list[Section]:
    """In the order of their indices."""
    start, count, names_index = _TABLE.unpack_from(module)
    if not start:
        return []
    # Numbers that do not fit the file's header are in that of the first section.
    *_, long_count, long_index, _ = _SECTION.unpack_from(module, start)
    headers = [_SECTION.unpack_from(module, start + index * _SECTION.size) for index in range(count or long_count)]
    names_at = headers[long_index if names_index == _SHN_XINDEX else names_index][3]
    return [
        Section(_string(module, names_at + name), type, address, link, info, module[offset : offset + size])
        for name, type, address, offset, size, link, info in headers
    ]


def symbols(sections: list[Section], table_type: int) -> Iterator[Symbol]:
    """The named symbols in the tables of one type: SHT_SYMTAB or SHT_DYNSYM."""
    for table in sections:
        if table.type == table_type:
            names = sections[table.link].data
            for number, (name, info, other, section, value, size) in enumerate(_SYMBOL.iter_unpack(table.data)):
                if name:
                    yield Symbol(_string(names, name), section, value, size, info & 0xF, other, number)


def _string(table: bytes, start: int) -> str:
    return table[start : table.index(0, start)].decode(errors="replace")
