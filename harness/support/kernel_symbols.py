"""The kernels of a module for a GPU of NVIDIA or AMD, and the variables that point to them."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from lanewise.model.errors import Failure, Kind
from lanewise.support import elf_tables
from lanewise.support.elf_tables import EM_CUDA, SHT_DYNSYM, SHT_SYMTAB, Section

_STT_FUNC, _STT_SECTION = 2, 3
_STO_CUDA_ENTRY = 0x10
_SHT_RELA, _SHT_REL = 4, 9
_RELOCATIONS = {_SHT_REL: struct.Struct("<Q4xI"), _SHT_RELA: struct.Struct("<Q4xIq")}  # the place, symbol and addend


def kernel_names(module: bytes) -> list[str]:
    """Of PTX, a cubin or an AMD code object. Variables and other functions are left out."""
    if (machine := elf_tables.machine(module)) is None:
        return [name.decode() for name in re.findall(rb"(?m)^[^/\n]*\.entry\s+([\w$]+)", module)]
    with _sections(module) as sections:
        if machine == EM_CUDA:
            listed = elf_tables.symbols(sections, SHT_SYMTAB)
            return [each.name for each in listed if each.other & _STO_CUDA_ENTRY and each.type == _STT_FUNC]
        descriptors = (each.name for each in elf_tables.symbols(sections, SHT_DYNSYM) if each.name.endswith(".kd"))
        return [name.removesuffix(".kd") for name in descriptors]


@lru_cache(maxsize=64)
def pointees(module: bytes) -> dict[str, str]:
    """For each variable of a cubin or an AMD code object that starts as the address of a function, that function."""
    linked = elf_tables.machine(module) != EM_CUDA  # and so with addresses; a cubin counts from each section's start
    with _sections(module) as sections:
        listed = list(elf_tables.symbols(sections, SHT_DYNSYM if linked else SHT_SYMTAB))
        by_index = {each.number: each.name for each in listed}
        by_address = {each.value: each.name for each in listed if each.type == _STT_FUNC}
        variables = {(linked or each.section, each.value): each.name for each in listed if each.type != _STT_SECTION}
        found = {}
        for section in sections:
            if layout := _RELOCATIONS.get(section.type):
                for place, symbol, *addend in layout.iter_unpack(section.data):
                    target = by_index.get(symbol) if symbol else by_address.get(sum(addend))
                    if target and (variable := variables.get((linked or section.info, place))):
                        found[variable] = target
    return found


@contextmanager
def _sections(module: bytes) -> Iterator[list[Section]]:
    try:
        yield elf_tables.sections(module)
    except elf_tables.DAMAGE as error:
        raise Failure(Kind.COMPILE, f"the module cannot be read ({len(module):,} bytes): {error}") from None
