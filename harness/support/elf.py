"""Reads ELF files: whether one is whole, and which kernels it holds."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from lanewise.model.errors import Failure, Kind
from lanewise.support import spirv

MAGIC = b"\x7fELF"
# NVIDIA marks a kernel in a bit of its symbol's st_other, which pyelftools drops as padding.
_OTHER_AT, _STO_CUDA_ENTRY = 5, 0x10
_SECTION_HEADER = struct.Struct("<I20xQQ4xI16x")  # its name, offset, size and info
_SYMBOL, _STT_SECTION = struct.Struct("<IBxHQ8x"), 3  # its name, type, section and value
_RELOCATIONS = {"rel": struct.Struct("<Q4xI"), "rela": struct.Struct("<Q4xIq")}  # the place, symbol and addend
_INTEL_SPIRV_SECTIONS = ("SPIRV Object", ".spv")  # in the old format, and in zebin


def require_whole(module: bytes, maker: str, kind: Kind = Kind.COMPILE) -> None:
    """Some tools do not check their writes. A module in another format passes. With Kind.ERROR, `maker` is a file."""
    what = f"{maker} reported success, but its output" if kind is Kind.COMPILE else maker
    if MAGIC.startswith(module[: len(MAGIC)]):
        with _reading(module, f"{what} is cut short or damaged", kind) as file:
            ends = [
                each["sh_offset"] + each["sh_size"] for each in file.iter_sections() if each["sh_type"] != "SHT_NOBITS"
            ]
            if max(ends, default=0) > len(module):
                raise ELFError("a section lies beyond its end")


def kernel_names(module: bytes) -> list[str]:
    """Of a module for a GPU of NVIDIA, AMD or Intel. Variables and other functions are left out."""
    if not module.startswith(MAGIC) and b".version" in module:  # PTX
        return [name.decode() for name in re.findall(rb"(?m)^[^/\n]*\.entry\s+([\w$]+)", module)]
    with _reading(module, "the module cannot be read") as file:
        if file["e_machine"] not in ("EM_CUDA", "EM_AMDGPU"):
            return _intel_kernels(file)
        table = next(file.iter_sections("SHT_SYMTAB" if file["e_machine"] == "EM_CUDA" else "SHT_DYNSYM"), None)
        if not isinstance(table, SymbolTableSection):
            return []
        if file["e_machine"] == "EM_AMDGPU":  # each kernel has a descriptor
            return [symbol.name.removesuffix(".kd") for symbol in table.iter_symbols() if symbol.name.endswith(".kd")]
        marks = table.data()[_OTHER_AT :: table["sh_entsize"]]
        marked = (table.get_symbol(index) for index, mark in enumerate(marks) if mark & _STO_CUDA_ENTRY)
        return [symbol.name for symbol in marked if symbol["st_info"]["type"] == "STT_FUNC"]


@lru_cache(maxsize=64)
def pointees(module: bytes) -> dict[str, str]:
    """For the variables of a cubin or an AMD code object that start as the address of a function, that function."""
    with _reading(module, "the module cannot be read") as file:
        linked = file["e_machine"] != "EM_CUDA"  # and so with addresses; a cubin counts from each section's start
        sections = section_table(file)
    table, strings = map(sections.get, (".dynsym", ".dynstr") if linked else (".symtab", ".strtab"))
    if not (table and strings):
        return {}
    names, variables, functions = [], {}, dict[int, str]()
    for start, info, section, value in _SYMBOL.iter_unpack(table.data):
        names.append(name := strings.data[start : strings.data.index(0, start)].decode())
        functions.setdefault(value, name)
        if name and info & 0xF != _STT_SECTION:
            variables[linked or section, value] = name
    found = {}
    for name, relocations in sections.items():
        if layout := _RELOCATIONS.get(name.partition(".")[2].partition(".")[0]):
            for place, symbol, *addend in layout.iter_unpack(relocations.data):
                target = names[symbol] if symbol else functions.get(sum(addend))
                if target and (variable := variables.get((linked or relocations.info, place))):
                    found[variable] = target
    return found


class Section(NamedTuple):
    """Its `sh_info`, and its bytes in the file."""

    info: int
    data: bytes


def section_table(file: ELFFile) -> dict[str, Section]:
    """By name, of a 64-bit file in memory. A cubin has hundreds, and pyelftools would take as long as ptxas."""
    file.stream.seek(0)
    module, start = file.stream.read(), file["e_shoff"]
    headers = list(_SECTION_HEADER.iter_unpack(module[start : start + file.num_sections() * _SECTION_HEADER.size]))
    names = headers[file.get_shstrndx()][1]
    return {
        module[names + name : module.index(0, names + name)].decode(): Section(info, module[offset : offset + size])
        for name, offset, size, info in headers
    }


def is_dynamic_program(path: Path) -> bool:
    """Whether the system's loader starts it, which it does not for a script or a static program."""
    try:
        with path.open("rb") as stream:
            return bool(list(ELFFile(stream).iter_segments("PT_INTERP")))
    except (OSError, ELFError):
        return False


def _intel_kernels(file: ELFFile) -> list[str]:
    """The old format names no symbols, but holds the SPIR-V that it was made from."""
    sections = {section.name: section for section in file.iter_sections()}
    for name in _INTEL_SPIRV_SECTIONS:
        if name in sections:
            return [entry.symbol for entry in spirv.entries(sections[name].data())]
    names = [name.removeprefix(".text.") for name in sections if name.startswith(".text.")]
    return [name for name in names if not name.startswith("Intel_Symbol_Table")]


@contextmanager
def _reading(module: bytes, complaint: str, kind: Kind = Kind.COMPILE) -> Iterator[ELFFile]:
    try:
        yield ELFFile(io.BytesIO(module))
    except ELFError as error:
        raise Failure(kind, f"{complaint} ({len(module):,} bytes): {error}") from None
