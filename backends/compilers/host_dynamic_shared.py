"""`extern __shared__` arrays in a module for the host devices, however they are spelt and wherever declared.

To C++ each is a thread-local variable that nothing defines. It is marked in the module's table of symbols, so that the
loader looks no further, and host_include/lanewise_shared_memory.h gives it the address of dynamic shared memory.
"""

import io
import struct
from typing import Any

from elftools.elf.elffile import ELFFile

_INFO_AT = 4  # in an Elf64_Sym, where st_info, st_other, st_shndx and st_value follow each other
_MARKED = struct.pack("=BBHq", 6, 0, 0, -1)  # a local STT_TLS, at the offset SIZE_MAX


def with_arrays_marked(module: bytes) -> bytes:
    """The module, ready to be loaded."""
    marked = bytearray(module)
    table: Any = ELFFile(io.BytesIO(module)).get_section_by_name(".dynsym")
    for index, symbol in enumerate(table.iter_symbols()):
        if symbol["st_info"]["type"] == "STT_TLS" and symbol["st_shndx"] == "SHN_UNDEF":
            start = table["sh_offset"] + index * table["sh_entsize"] + _INFO_AT
            marked[start : start + len(_MARKED)] = _MARKED
    return bytes(marked)
