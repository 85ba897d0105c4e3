"""Checks ELF files that other programs have made, with pyelftools."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from lanewise.model.errors import Failure, Kind
from lanewise.support import spirv

MAGIC = b"\x7fELF"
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


def is_dynamic_program(path: Path) -> bool:
    """Whether the system's loader starts it, which it does not for a script or a static program."""
    try:
        with path.open("rb") as stream:
            return bool(list(ELFFile(stream).iter_segments("PT_INTERP")))
    except (OSError, ELFError):
        return False


def intel_kernels(module: bytes) -> list[str]:
    """Of a module for a GPU of Intel's. The old format names no symbols, but holds the SPIR-V that it was made from."""
    with _reading(module, "the module cannot be read") as file:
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
