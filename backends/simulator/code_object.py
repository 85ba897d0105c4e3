"""Loads an AMD code object, as LLVM's "User Guide for AMDGPU Backend" describes it."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from elftools.elf.elffile import ELFFile

from lanewise.backends.formats import amd_code_object
from lanewise.backends.formats.amd_disassembler import Disassembler
from lanewise.backends.simulator.decoder import decode
from lanewise.backends.simulator.descriptor import Descriptor
from lanewise.backends.simulator.faults import Unsupported
from lanewise.backends.simulator.memory import CODE_ADDRESS, Region
from lanewise.backends.simulator.wave import Chip, Instruction
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Launch
from lanewise.support import amd_metadata

_PF_X, _PF_W = 1, 2
_LAUNCHES_KEPT = 16
_R_AMDGPU_ABS64, _R_AMDGPU_RELATIVE64 = 3, 13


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
        self._kernels = amd_metadata.kernels(module)
        self._text_at = disassembler.open(module)
        self._code = [
            range(each["p_vaddr"], each["p_vaddr"] + each["p_filesz"]) for each in segments if each["p_flags"] & _PF_X
        ]
        self._variables = slice(min((each["p_vaddr"] for each in segments if each["p_flags"] & _PF_W), default=0), None)
        self._before: dict[int, bytearray] = {}

    def __missing__(self, address: int) -> Line:
        text, size = self.text_at(address)
        instruction = decode(text, self.chip)
        line = self[address] = Line(instruction, instruction.uses | instruction.loads, size, text)
        return line

    def holds_code(self, address: int) -> bool:
        return any(address - CODE_ADDRESS in span for span in self._code)

    def text_at(self, address: int) -> tuple[str, int]:
        """The instruction there, and its bytes."""
        if not (found := self._text_at(address - CODE_ADDRESS)):
            raise Unsupported("a disassembly of the bytes there")
        return found

    def descriptor(self, name: str) -> Descriptor:
        """Raises Failure if there is no such kernel."""
        if not (metadata := self._kernels.get(name)):
            raise Failure(Kind.COMPILE, f"the module has no kernel {name}")
        return Descriptor.read(self._image, self._symbols[metadata[".symbol"]], metadata)

    @contextmanager
    def variables_for(self, launch: Launch) -> Iterator[None]:
        """A biased launch repeats an earlier one. It finds the variables as that one did, and leaves them alone."""
        key, now = hash((launch.entry, launch.arguments, bytes(launch.memory))), self._image[self._variables]
        if not launch.bias:
            self._before[key] = now
            if len(self._before) > _LAUNCHES_KEPT:
                del self._before[next(iter(self._before))]
            yield
            return
        self._image[self._variables] = self._before.get(key, now)
        try:
            yield
        finally:
            self._image[self._variables] = now

    @cached_property
    def _symbols(self) -> dict[str, int]:
        table: Any = self._file.get_section_by_name(".dynsym")
        return {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}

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
