"""The small ELF reader, against pyelftools."""

import io
import struct
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from numpy.random import mtrand

from lanewise.build.costs import costs_in
from lanewise.support import elf_tables

LIBRARY = Path(mtrand.__file__).read_bytes()


def test_sections_and_symbols_are_those_that_pyelftools_reads():
    file, sections = ELFFile(io.BytesIO(LIBRARY)), elf_tables.sections(LIBRARY)
    assert [(each.name, each.address, each.link, each.info) for each in sections] == [
        (each.name, each["sh_addr"], each["sh_link"], each["sh_info"]) for each in file.iter_sections()
    ]
    assert next(each.data for each in sections if each.name == ".text") == file.get_section_by_name(".text").data()
    named = [each for each in file.get_section_by_name(".dynsym").iter_symbols() if each.name]
    assert [(each.name, each.value, each.size) for each in elf_tables.symbols(sections, elf_tables.SHT_DYNSYM)] == [
        (each.name, each["st_value"], each["st_size"]) for each in named
    ]


def test_counts_that_do_not_fit_the_header_are_read_from_the_first_section():
    module = bytearray(LIBRARY)
    start, count, names = struct.unpack_from("<40xQ12xHH", module)
    struct.pack_into("<HH", module, 60, 0, 0xFFFF)
    struct.pack_into("<QI", module, start + 32, count, names)
    assert elf_tables.sections(bytes(module))[1:] == elf_tables.sections(LIBRARY)[1:]


@pytest.mark.parametrize("size", [0, 5, 20, 64, 4096])
def test_a_module_that_is_cut_short_has_no_costs(size):
    assert costs_in(LIBRARY[:size]) == {}
