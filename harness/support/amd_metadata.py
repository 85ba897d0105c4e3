"""The note in which an AMD code object describes its kernels, as in LLVM's "User Guide for AMDGPU Backend"."""

import io
from typing import Any

import msgspec
from elftools.elf.elffile import ELFFile

_NT_AMDGPU_METADATA = 32


def kernels(module: bytes) -> dict[str, dict[str, Any]]:
    """Each kernel's metadata, by its name."""
    sections: Any = ELFFile(io.BytesIO(module)).iter_sections("SHT_NOTE")
    notes = (note for section in sections for note in section.iter_notes() if note["n_type"] == _NT_AMDGPU_METADATA)
    return {each[".name"]: each for note in notes for each in msgspec.msgpack.decode(note["n_desc"])["amdhsa.kernels"]}


def parameter_sizes(kernel: dict[str, Any]) -> list[int]:
    """Of those that a launch gives. The runtime fills in the hidden ones."""
    return [each[".size"] for each in kernel.get(".args", ()) if not each[".value_kind"].startswith("hidden_")]
