"""Loads an AMD code object, as LLVM's "User Guide for AMDGPU Backend" describes it."""

import io
import struct
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
from elftools.elf.elffile import ELFFile

from lanewise.backends.formats import amd_code_object
from lanewise.backends.formats.amd_disassembler import Disassembler
from lanewise.backends.simulator import registers
from lanewise.backends.simulator.decoder import decode
from lanewise.backends.simulator.faults import Unsupported
from lanewise.backends.simulator.memory import CODE_ADDRESS, Region
from lanewise.backends.simulator.syntax import ACCUMULATORS
from lanewise.backends.simulator.wave import Chip, Instruction
from lanewise.model.errors import Failure, Kind

_NT_AMDGPU_METADATA = 32
_R_AMDGPU_ABS64, _R_AMDGPU_RELATIVE64 = 3, 13


class Parameter(NamedTuple):
    """A field of the kernel's argument segment."""

    kind: str  # the runtime fills those that begin with "hidden_"
    offset: int
    size: int


@dataclass(frozen=True)
class Descriptor:
    """What a kernel asks of its dispatch: its descriptor's fields, and some of its metadata."""

    shared_bytes: int
    private_bytes: int
    argument_bytes: int
    entry: int
    resources: tuple[int, int, int]  # COMPUTE_PGM_RSRC1 to 3
    properties: int
    preload: int
    parameters: tuple[Parameter, ...]
    most_threads: int

    def unallocated(self, chip: Chip) -> int:
        """The vector registers that a wave does not get. On CDNA, the accumulators follow the others."""
        total = 8 * ((self.resources[0] & 63) + 1)
        ordinary = min(total, 4 * ((self.resources[2] & 63) + 1) if chip.generation == 9 else ACCUMULATORS)
        allocated = registers.vector_range(0, ordinary) | registers.vector_range(ACCUMULATORS, total - ordinary)
        return registers.ALL_VECTOR & ~allocated


class Line(NamedTuple):
    """An instruction at its place."""

    instruction: Instruction
    touches: int
    size: int
    text: str


class CodeObject(dict[int, Line]):
    """By address, the lines that have been reached. Its variables keep their values between launches."""

    def __init__(self, module: bytes, chip: Chip, disassembler: Disassembler) -> None:
        self.chip, self._file = chip, ELFFile(io.BytesIO(module))
        if (built_for := amd_code_object.arch_of(module)) != chip.arch:
            raise Failure(Kind.LAUNCH, f"the module was built for {built_for or 'another chip'}, not {chip.arch}")
        segments = list(self._file.iter_segments("PT_LOAD"))
        self._image = bytearray(max(each["p_vaddr"] + each["p_memsz"] for each in segments))
        for segment in segments:
            self._image[segment["p_vaddr"] : segment["p_vaddr"] + segment["p_filesz"]] = segment.data()
        self._relocate()
        self.region = Region("the module", CODE_ADDRESS, len(self._image), np.frombuffer(self._image, np.uint8))
        self._text_at = disassembler.open(module)

    def __missing__(self, address: int) -> Line:
        text, size = self.text_at(address)
        instruction = decode(text, self.chip)
        line = self[address] = Line(instruction, instruction.uses | instruction.loads, size, text)
        return line

    def text_at(self, address: int) -> tuple[str, int]:
        """The instruction there, and its bytes."""
        if not (found := self._text_at(address - CODE_ADDRESS)):
            raise Unsupported("a disassembly of the bytes there")
        return found

    def descriptor(self, name: str) -> Descriptor:
        """Raises Failure if there is no such kernel."""
        if not (metadata := self._kernels.get(name)):
            raise Failure(Kind.COMPILE, f'the module has no kernel {name}; is it declared extern "C"?')
        address = self._symbols[metadata[".symbol"]]
        *sizes, entry, third, first, second, properties, preload = struct.unpack_from(
            "<3I4xq20x3I2H", self._image, address
        )
        parameters = (
            Parameter(each[".value_kind"], each[".offset"], each[".size"]) for each in metadata.get(".args", ())
        )
        shared_bytes, private_bytes, argument_bytes = sizes
        return Descriptor(
            shared_bytes,
            private_bytes,
            argument_bytes,
            CODE_ADDRESS + address + entry,
            (first, second, third),
            properties,
            preload,
            tuple(parameters),
            metadata[".max_flat_workgroup_size"],
        )

    @cached_property
    def _symbols(self) -> dict[str, int]:
        table: Any = self._file.get_section_by_name(".dynsym")
        return {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}

    @cached_property
    def _kernels(self) -> dict[str, dict[str, Any]]:
        sections: Any = self._file.iter_sections("SHT_NOTE")
        notes = (note for section in sections for note in section.iter_notes() if note["n_type"] == _NT_AMDGPU_METADATA)
        return {
            each[".name"]: each for note in notes for each in msgspec.msgpack.decode(note["n_desc"])["amdhsa.kernels"]
        }

    def _relocate(self) -> None:
        sections: Any = self._file.iter_sections("SHT_RELA")
        for section in sections:
            symbols: Any = self._file.get_section(section["sh_link"])
            for each in section.iter_relocations():
                if each["r_info_type"] not in (_R_AMDGPU_ABS64, _R_AMDGPU_RELATIVE64):
                    raise Failure(
                        Kind.ERROR, f"the module {Unsupported('relocations of type ' + str(each['r_info_type']))}"
                    )
                target = symbols.get_symbol(each["r_info_sym"])["st_value"] + each["r_addend"]
                struct.pack_into("<Q", self._image, each["r_offset"], CODE_ADDRESS + target)
